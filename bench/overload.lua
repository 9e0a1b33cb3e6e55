-- wrk's side of overload.py: jobs.lua, with a pause before each request that sets the offered rate.
dofile(os.getenv("OVERLOAD_BASE"))
local pause_ms = tonumber(os.getenv("OVERLOAD_PAUSE_MS"))

function delay()
  return math.random(0, 2 * pause_ms)
end
