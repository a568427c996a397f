-- The four Lua files run as one script: this one, store.lua, inbox.lua, then batch.lua.

local prefix = KEYS[1]
local operations = {}
local read = redis.call
local wrote = false

local function write(...)
  local reply = redis.call(...)
  wrote = true
  return reply
end

local clock = read('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Return the format of the stored data. A new store is given the caller's format.
function operations.format(own)
  local found = read('GET', prefix .. 'format')
  if not found then write('SET', prefix .. 'format', own) end
  return found or own
end

