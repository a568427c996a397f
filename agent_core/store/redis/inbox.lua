-- The inbox's operations.
--
-- A thread that has messages has exactly one entry in one of its lane's two streams. The entry is pending while
-- the thread is leased, and its idle time is the age of the lease. Each key is deleted as soon as it is empty.
--
--   ready:<lane>, crowded:<lane>   streams of threads
--   thread:<lane>:<thread>         a list of message keys
--   lease:<lane>:<thread>          a hash: the thread's stream and entry, and the ticket that holds it
--   message:<key>                  a hash: lane, thread, author, space, crowded, body
--   author:<author>                a set of message keys
--   spaces                         a hash: how many uncrowded messages each space has
--   waiting                        every message key, sorted by expiry

-- All workers read as one consumer, so that a dead worker leaves no consumer behind. Tickets tell them apart.
local GROUP, CONSUMER = 'workers', 'worker'
local waiting, spaces = prefix .. 'waiting', prefix .. 'spaces'

local function stream_of(lane, crowded) return prefix .. (crowded and 'crowded:' or 'ready:') .. lane end
local function thread_of(lane, thread) return prefix .. 'thread:' .. lane .. ':' .. thread end
local function lease_of(lane, thread) return prefix .. 'lease:' .. lane .. ':' .. thread end
local function message_of(key) return prefix .. 'message:' .. key end
local function author_of(author) return prefix .. 'author:' .. author end

local function first_key(lane, thread) return read('LINDEX', thread_of(lane, thread), 0) end

-- Put a thread at the back of the line, if it has a message.
local function line_up(lane, thread)
  local key = first_key(lane, thread)
  if not key then return end
  local stream = stream_of(lane, read('HGET', message_of(key), 'crowded') == '1')
  local entry = write('XADD', stream, '*', 'thread', thread)
  write('HSET', lease_of(lane, thread), 'stream', stream, 'entry', entry)
end

local function remove_entry(stream, entry)
  write('XACK', stream, GROUP, entry)
  write('XDEL', stream, entry)
  if read('XLEN', stream) == 0 then write('DEL', stream) end
end

local function drop(key)
  local lane, thread, author, space, crowded =
    unpack(read('HMGET', message_of(key), 'lane', 'thread', 'author', 'space', 'crowded'))
  write('ZREM', waiting, key)
  if not lane then return end -- evicted
  local was_first = first_key(lane, thread) == key
  write('DEL', message_of(key))
  write('LREM', thread_of(lane, thread), 1, key)
  write('SREM', author_of(author), key)
  if crowded == '0' and write('HINCRBY', spaces, space, -1) <= 0 then write('HDEL', spaces, space) end
  if was_first then
    local stream, entry = unpack(read('HMGET', lease_of(lane, thread), 'stream', 'entry'))
    if stream then remove_entry(stream, entry) end
    write('DEL', lease_of(lane, thread))
    line_up(lane, thread)
  end
end

function operations.admit(message, limits, lifetime)
  if operations.get(message.seen, 'seen') then return 'repeated' end
  local key, thread, author = message.key, thread_of(message.lane, message.thread), author_of(message.author)
  local in_thread, from_author = read('LLEN', thread), read('SCARD', author)
  if in_thread >= limits.thread or from_author >= limits.author or read('ZCARD', waiting) >= limits.all then
    return 'full'
  end
  local in_space = tonumber(read('HGET', spaces, message.space) or 0)
  local crowded = from_author >= limits.author_crowd or in_space >= limits.space_crowd
  write('HSET', message_of(key), 'lane', message.lane, 'thread', message.thread, 'author', message.author,
    'space', message.space, 'crowded', crowded and '1' or '0', 'body', message.body)
  write('RPUSH', thread, key)
  write('SADD', author, key)
  write('ZADD', waiting, now + lifetime, key)
  if not crowded then write('HINCRBY', spaces, message.space, 1) end
  if in_thread == 0 then line_up(message.lane, message.thread) end
  operations.put(message.seen, { seen = '' }, lifetime)
  return 'stored'
end

function operations.first(lane, thread)
  local key = first_key(lane, thread)
  return key and read('HGET', message_of(key), 'body') or nil
end

local function has_group(stream)
  return read('EXISTS', stream) == 1 and #read('XINFO', 'GROUPS', stream) > 0
end

-- Up to `most` entries whose lease has lapsed, now claimed. A new stream gets its group here.
local function lapsed_entries(stream, most, lease)
  if read('EXISTS', stream) == 0 then return {} end
  if not has_group(stream) then write('XGROUP', 'CREATE', stream, GROUP, 0) end
  local entries = {}
  for _, pending in ipairs(read('XPENDING', stream, GROUP, 'IDLE', lease, '-', '+', most)) do
    entries[#entries + 1] = write('XCLAIM', stream, GROUP, CONSUMER, 0, pending[1])[1] or nil
  end
  return entries
end

local function new_entries(stream, most)
  if read('EXISTS', stream) == 0 then return {} end
  local reply = read('XREADGROUP', 'GROUP', GROUP, CONSUMER, 'COUNT', most, 'STREAMS', stream, '>')
  return reply and reply[1][2] or {}
end

-- Returns tickets; the last entry of each stream, after which a worker that got none can wait for more; and how many
-- messages had expired.
function operations.take(lanes, draws, limit, lease, name)
  local expired = read('ZRANGEBYSCORE', waiting, '-inf', now)
  for _, key in ipairs(expired) do drop(key) end
  local tickets, ends = {}, {}

  local function lease_out(find, lane, crowded, most)
    local stream, room = stream_of(lane, crowded), math.min(most, limit - #tickets)
    for _, entry in ipairs(room > 0 and find(stream, room, lease) or {}) do
      local thread, ticket = entry[2][2], name .. '-' .. #tickets
      local body = operations.first(lane, thread)
      if body then
        write('HSET', lease_of(lane, thread), 'stream', stream, 'entry', entry[1], 'ticket', ticket)
        tickets[#tickets + 1] = { ticket, lane, body, thread }
      else -- evicted: let the rest of the thread go on
        remove_entry(stream, entry[1])
        write('DEL', lease_of(lane, thread))
        write('LPOP', thread_of(lane, thread))
        line_up(lane, thread)
      end
    end
  end

  for _, lane in ipairs(lanes) do
    for _, crowded in ipairs({ false, true }) do
      local last = read('XREVRANGE', stream_of(lane, crowded), '+', '-', 'COUNT', 1)[1]
      ends[stream_of(lane, crowded)] = last and last[1] or '0'
      lease_out(lapsed_entries, lane, crowded, limit)
    end
  end
  for _, draw in ipairs(draws) do lease_out(new_entries, unpack(draw)) end
  return { tickets, ends, #expired }
end

-- Set when a lease was last renewed, if the ticket still holds it.
local function date_lease(lane, thread, ticket, time)
  local stream, entry, holder = unpack(read('HMGET', lease_of(lane, thread), 'stream', 'entry', 'ticket'))
  if holder ~= ticket or not has_group(stream) then return false end
  return #write('XCLAIM', stream, GROUP, CONSUMER, 0, entry, 'TIME', time, 'JUSTID') == 1
end

function operations.renew(tickets)
  local held = {}
  for index, ticket in ipairs(tickets) do held[index] = date_lease(ticket[1], ticket[2], ticket[3], now) end
  return held
end

function operations.release(lane, thread, ticket)
  if date_lease(lane, thread, ticket, 0) then write('HDEL', lease_of(lane, thread), 'ticket') end
end

function operations.finish(lane, thread, ticket)
  local key = read('HGET', lease_of(lane, thread), 'ticket') == ticket and first_key(lane, thread)
  if key then drop(key) end
end

local function is_being_answered(key, lease)
  local lane, thread = unpack(read('HMGET', message_of(key), 'lane', 'thread'))
  if not lane or first_key(lane, thread) ~= key then return false end
  local stream, entry, holder = unpack(read('HMGET', lease_of(lane, thread), 'stream', 'entry', 'ticket'))
  return holder and #read('XPENDING', stream, GROUP, 'IDLE', lease, entry, entry, 1) == 0
end

function operations.withdraw(author, lease)
  local dropped = 0
  for _, key in ipairs(read('SMEMBERS', author_of(author))) do
    if not is_being_answered(key, lease) then
      drop(key)
      dropped = dropped + 1
    end
  end
  return dropped
end

function operations.waiting()
  return read('ZCARD', waiting)
end

function operations.messages()
  local messages = {}
  for _, key in ipairs(read('ZRANGE', waiting, 0, -1)) do
    local lane, thread = unpack(read('HMGET', message_of(key), 'lane', 'thread'))
    if lane and first_key(lane, thread) == key then
      for _, each in ipairs(read('LRANGE', thread_of(lane, thread), 0, -1)) do
        messages[#messages + 1] = { lane, read('HGET', message_of(each), 'body'), read('ZSCORE', waiting, each) }
      end
    end
  end
  return messages
end

