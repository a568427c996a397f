-- The store's operations. Each record is a hash at record:<key>, which expires as a whole.

local function record(key) return prefix .. 'record:' .. key end

function operations.get(key, field)
  return read('HGET', record(key), field) or nil
end

function operations.read(key)
  return read('HGETALL', record(key))
end

function operations.put(key, fields, lifetime)
  for field, value in pairs(fields) do write('HSET', record(key), field, value) end
  write('PEXPIRE', record(key), lifetime)
end

function operations.claim(key, field, value, lifetime)
  if operations.get(key, field) then return false end
  operations.put(key, { [field] = value }, lifetime)
  return true
end

function operations.add(key, field, amount, lifetime)
  write('HINCRBY', record(key), field, amount)
  local total = operations.get(key, field) -- as text, since JSON would round it
  write('PEXPIRE', record(key), lifetime)
  return total
end

-- Add to a counter, and remove it if it reaches 0.
local function count(key, field, amount)
  if tonumber(amount) ~= 0 and write('HINCRBY', record(key), field, amount) == 0 then
    write('HDEL', record(key), field)
  end
end

function operations.add_all(key, amounts, lifetime)
  local totals = {}
  for field, amount in pairs(amounts) do
    count(key, field, amount)
    totals[field] = operations.get(key, field) or '0'
  end
  write('PEXPIRE', record(key), lifetime)
  return totals
end

function operations.contribute(key, ledger, name, amounts, lifetime)
  for field, amount in pairs(cjson.decode(operations.get(ledger, name) or '{}')) do
    count(key, field, string.format('%d', -amount))
  end
  for field, amount in pairs(amounts) do count(key, field, amount) end
  write('PEXPIRE', record(key), lifetime)
  if next(amounts) then
    operations.put(ledger, { [name] = cjson.encode(amounts) }, lifetime)
  else
    write('HDEL', record(ledger), name)
  end
end

function operations.page(key, cursor)
  return read('HSCAN', record(key), cursor, 'COUNT', 200)
end

function operations.remove(key, fields)
  local removed = 0
  for _, field in ipairs(fields) do removed = removed + write('HDEL', record(key), field) end
  return removed
end

function operations.delete(keys)
  for _, key in ipairs(keys) do write('DEL', record(key)) end
end

function operations.scan(cursor, pattern)
  local page = read('SCAN', cursor, 'MATCH', record(pattern), 'COUNT', 1000)
  for index, key in ipairs(page[2]) do page[2][index] = key:sub(#record('') + 1) end
  return page
end

function operations.lifetime(key)
  return read('PTTL', record(key))
end

