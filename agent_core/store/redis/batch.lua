-- Runs a numbered batch of calls. The replies of those that wrote are kept for a minute, so that when a reply is
-- lost and the batch is sent again, no counter is added to twice and a claim that succeeded still reports success.

local caller, number, calls = prefix .. 'caller:' .. ARGV[1], tonumber(ARGV[2]), cjson.decode(ARGV[3])
local last_number, last_replies = unpack(read('HMGET', caller, 'number', 'replies'))
last_number = tonumber(last_number) or 0
if number < last_number then return redis.error_reply('a batch arrived after its caller had given it up') end

local kept = number == last_number and cjson.decode(last_replies) or {}
local replies = {}
for index, call in ipairs(calls) do
  local place = tostring(index)
  replies[index] = kept[place]
  if not kept[place] then
    wrote = false
    local worked, value = pcall(operations[call[1]], unpack(call, 2))
    replies[index] = worked and { value = value } or { error = type(value) == 'table' and value.err or value }
    if wrote then kept[place] = replies[index] end
  end
end

if next(kept) then
  write('HSET', caller, 'number', number, 'replies', cjson.encode(kept))
  write('EXPIRE', caller, 60)
end
return cjson.encode(replies)
