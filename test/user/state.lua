-- Everything that a user can tell about their editor, as one flat table for the twin test to compare.
-- Buffers go by their short names, since a hidden buffer takes up a number and is named by its full path.
-- Unlisted buffers that no window shows are left out.
local project = ...
local api, fn = vim.api, vim.fn
local state = {}

local function put(key, value)
  state[key] = vim.json
    .encode(value)
    :gsub("\\/", "/")
    :gsub(vim.pesc(project .. "/"), "")
    :gsub(vim.pesc(vim.fs.dirname(project)), "")
end

local function name_of(buf)
  return buf > 0 and fn.fnamemodify(fn.bufname(buf), ":t") or ""
end

local function by_name(entries)
  return vim.tbl_map(function(entry)
    return {
      entry.mark or "",
      name_of(entry.bufnr or 0),
      entry.pos and vim.list_slice(entry.pos, 2) or {},
      entry.lnum or 0,
      entry.col or 0,
    }
  end, entries)
end

local function undo_steps(entries)
  return vim.tbl_map(function(entry)
    return { entry.seq, entry.save or 0, undo_steps(entry.alt or {}) }
  end, entries)
end

local options = { global = {}, buf = {}, win = {} }
for name, info in pairs(api.nvim_get_all_options_info()) do
  table.insert(options[info.scope], name)
  -- The twin without the plugin has another 'runtimepath'. Loading any file overwrites the global values of the
  -- other two, which nothing reads.
  if name ~= "runtimepath" and name ~= "syntax" and name ~= "filetype" then
    put("global option " .. name, api.nvim_get_option_value(name, { scope = "global" }))
  end
end

-- Unlike the API, :setlocal tells an unset local value from one that equals the global value.
local function put_local_options(where, names)
  for _, name in ipairs(names) do
    put(where .. " option " .. name, fn.eval("&l:" .. name))
  end
  put(where .. " autoread", fn.execute("setlocal autoread?"))
end

put("mode", api.nvim_get_mode().mode)
put("command line", fn.getcmdline())
put("selection", fn.getpos("v"))
put("current", { fn.tabpagenr(), fn.winnr(), fn.winnr("#"), name_of(fn.bufnr("#")) })
put("messages", (fn.execute("messages"):gsub("%d+ seconds? ago", ""):gsub("%d%d:%d%d:%d%d", "")))
put("error", vim.v.errmsg)
put("search", { vim.v.hlsearch, vim.v.searchforward, fn.getcharsearch().char })
put("marks", by_name(fn.getmarklist()))
put("quickfix", by_name(fn.getqflist()))
for register in ('"0123456789-abc.:/'):gmatch(".") do
  put("register " .. register, { fn.getreg(register), fn.getregtype(register) })
end

for _, info in ipairs(fn.getbufinfo()) do
  if info.listed == 1 or #info.windows > 0 then
    local buf, where = info.bufnr, "buffer " .. name_of(info.bufnr)
    put(where, info.listed)
    put(where .. " marks", by_name(fn.getmarklist(buf)))
    if info.loaded == 1 then
      local tree = fn.undotree(buf)
      put(where .. " text", fn.getbufline(buf, 1, "$"))
      put(where .. " undo", { tree.seq_cur, tree.synced, undo_steps(tree.entries) })
      put(where .. " changes", by_name(fn.getchangelist(buf)[1]))
      put(where .. " swap file", fn.swapname(buf) ~= "")
      api.nvim_buf_call(buf, function()
        put_local_options(where, options.buf)
      end)
    end
  end
end

for _, info in ipairs(fn.getwininfo()) do
  local where = ("window %d.%d"):format(info.tabnr, info.winnr)
  put(where, { name_of(info.bufnr), info.winrow, info.wincol, info.height, info.width })
  local jumps = fn.getjumplist(info.winnr, info.tabnr)
  put(where .. " jumps", { by_name(jumps[1]), jumps[2] })
  api.nvim_win_call(info.winid, function()
    for key, value in pairs(fn.winsaveview()) do
      put(where .. " view " .. key, value)
    end
    put_local_options(where, options.win)
  end)
end

return state
