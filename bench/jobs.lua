-- wrk's side of jobs_wrk.py. Thread T takes the posts `T-1`, `T-2` and so on of JOBS_FOLDER in
-- turn. Each distinct answer is saved there to be checked, and all are counted in report.json.
local folder = os.getenv("JOBS_FOLDER")
local MAX_DISTINCT = 32 -- A request has a few routes, and each always gives the same bytes.

local ffi = require("ffi")
ffi.cdef("struct timespec { long seconds, nanos; }; int clock_gettime(int, struct timespec *);")
local CLOCK_MONOTONIC, time = 1, ffi.new("struct timespec")

local function millisecond()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
  return tonumber(time.seconds * 1000 + time.nanos / 1000000)
end

local function write(name, text)
  local file = assert(io.open(folder .. "/" .. name, "wb"))
  file:write(text)
  file:close()
end

local seen = {} -- For each post, its answers and their count.

-- A post's file is its target on one line, then its body. Its name returns as the request's id.
function init()
  local posts = {}
  while true do
    local name = ("%d-%d"):format(thread_number, #posts + 1)
    local file = io.open(folder .. "/" .. name, "rb")
    if not file then
      break
    end
    wrk.path, wrk.body = file:read("*l", "*a")
    wrk.method, wrk.headers["X-Request-Id"] = wrk.body == "" and "GET" or "POST", name
    file:close()
    table.insert(posts, wrk.format())
    seen[name] = { bodies = {}, count = 0 }
  end
  -- wrk copies whatever this function returns, which a lone post is spared.
  if #posts > 1 then
    local turn = thread_number
    function request()
      turn = turn % #posts + 1
      return posts[turn]
    end
  end
end

-- Each thread has its own. The main thread can read only globals.
failures, executors, milliseconds, refusals = 0, {}, {}, {}
local answers = 0
local settled_after = tonumber(os.getenv("JOBS_SETTLED_AFTER"))

function response(status, headers, body)
  -- A peer sends no id back, so it can be given only one post for each thread.
  local name = headers["X-Request-Id"] or thread_number .. "-1"
  local known = status == 200 and seen[name]
  if known and not known.bodies[body] and known.count < MAX_DISTINCT then
    known.bodies[body], known.count = true, known.count + 1
    write(("answer-%s-%d"):format(name, known.count), body)
  end
  if known and known.bodies[body] then
    local executor, now = headers["Rasterd-Executor"] or "peer", millisecond()
    milliseconds[now] = (milliseconds[now] or 0) + 1
    answers = answers + 1
    if answers == settled_after then
      write("settled-" .. thread_number, "")
    end
    executors[executor] = (executors[executor] or 0) + 1
  elseif status == 503 then
    local now = millisecond()
    refusals[now] = (refusals[now] or 0) + 1
  else
    failures = failures + 1
  end
end

-- A pause before each request sets the rate that is offered.
local pause_ms = tonumber(os.getenv("JOBS_PAUSE_MS"))
if pause_ms > 0 then
  function delay()
    return math.random(0, 2 * pause_ms)
  end
end

local threads = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("thread_number", #threads)
end

-- The threads' counts of that name, added up, as a JSON object.
local function tally(name)
  local totals, members = {}, {}
  for _, thread in ipairs(threads) do
    for key, count in pairs(thread:get(name)) do
      totals[key] = (totals[key] or 0) + count
    end
  end
  for key, count in pairs(totals) do
    table.insert(members, ('"%s":%d'):format(key, count))
  end
  return "{" .. table.concat(members, ",") .. "}"
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("failures")
  end
  write("report.json", ([[{"failures":%d,"executors":%s,"milliseconds":%s,"refusals":%s,
    "latency":{"p50_ms":%f,"p90_ms":%f,"p99_ms":%f}}]]):format(
    failed, tally("executors"), tally("milliseconds"), tally("refusals"),
    latency:percentile(50) / 1e3, latency:percentile(90) / 1e3, latency:percentile(99) / 1e3))
end
