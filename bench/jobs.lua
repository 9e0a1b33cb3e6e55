-- wrk's side of jobs_daemon.py. It posts the file `body` of JOBS_FOLDER, saves each distinct answer
-- there to be checked, and counts the answers in report.json.
local folder = os.getenv("JOBS_FOLDER")
local MAX_DISTINCT = 32 -- A request has a few routes, and each always gives the same bytes.

local function write(name, text)
  local file = assert(io.open(folder .. "/" .. name, "wb"))
  file:write(text)
  file:close()
end

wrk.method = "POST"
wrk.body = assert(io.open(folder .. "/body", "rb")):read("*a")

-- Each thread has its own. The main thread can read only globals.
failures, executors = 0, {}
local seen, distinct = {}, 0

function response(status, headers, body)
  if status == 200 and not seen[body] and distinct < MAX_DISTINCT then
    seen[body], distinct = true, distinct + 1
    write(("answer-%d-%d"):format(thread_number, distinct), body)
  end
  if status == 200 and seen[body] then
    local executor = headers["Rasterd-Executor"]
    executors[executor] = (executors[executor] or 0) + 1
  else
    failures = failures + 1
  end
end

local threads = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("thread_number", #threads)
end

function done(summary, latency)
  local errors = summary.errors
  local failed, totals, members = errors.connect + errors.read + errors.write + errors.timeout, {}, {}
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("failures")
    for executor, count in pairs(thread:get("executors")) do
      totals[executor] = (totals[executor] or 0) + count
    end
  end
  for executor, count in pairs(totals) do
    table.insert(members, ('"%s":%d'):format(executor, count))
  end
  write("report.json", ([[{"seconds":%f,"failures":%d,"executors":{%s},
    "latency":{"p50_ms":%f,"p90_ms":%f,"p99_ms":%f}}]]):format(
    summary.duration / 1e6, failed, table.concat(members, ","),
    latency:percentile(50) / 1e3, latency:percentile(90) / 1e3, latency:percentile(99) / 1e3))
end
