-- The processes behind agents' terminals: how they start, and that none outlives the editor.
local M = {}

local HERE = vim.fs.dirname(vim.uv.fs_realpath(debug.getinfo(1, "S").source:sub(2)))
local EDITOR = ("%d-%s"):format(vim.uv.os_getpid(), vim.text.hexencode(assert(vim.uv.random(8))))

---Matches what run.sh prints after the command, and captures 1 if that has left processes behind. Terminals show
---nothing for an unknown OSC sequence.
M.END_MARK = "\27%]7717;(%d);" .. vim.pesc(EDITOR) .. "\7"

---@type table<integer, true>
local groups = {}
---@type uv.uv_pipe_t?
local to_reaper
---The processes that run stop.sh.
---@type table<integer, true>
local cleaners = {}

---@param buf integer
---@return string label that every process of this terminal inherits
function M.label(buf)
  return ("%s-%d."):format(EDITOR, buf)
end

---@param args string[] for stop.sh
---@param input? uv.uv_pipe_t
---@param on_done? function
local function run_stop(args, input, on_done)
  local process, pid
  ---@diagnostic disable-next-line: missing-fields
  process, pid = vim.uv.spawn("/bin/sh", {
    args = { HERE .. "/stop.sh", unpack(args) },
    stdio = { input },
    env = { "PATH=/usr/bin:/bin:" .. (vim.env.PATH or "") },
    cwd = "/",
    detached = true,
  }, function()
    assert(process):close()
    cleaners[pid] = nil
    if on_done then
      on_done()
    end
  end)
  assert(process, pid):unref()
  cleaners[pid] = true
end

local function tell_reaper()
  if not to_reaper then
    local pipe = assert(vim.uv.new_pipe())
    run_stop({ "HUP TERM", EDITOR .. "-" }, pipe, function()
      to_reaper = nil
      pipe:close()
    end)
    to_reaper = pipe
  end
  to_reaper:write(table.concat(vim.tbl_keys(groups), " ") .. "\n")
end

---@param command? string none for an interactive shell
---@return string[] argv
function M.command_line(command)
  local shell = vim.o.shell
  local argv = { "/bin/sh", HERE .. "/run.sh", EDITOR }
  vim.list_extend(argv, vim.fn.executable(shell) == 1 and { shell } or vim.split(shell:gsub('"', ""), " +"))
  if command then
    vim.list_extend(argv, vim.split(vim.o.shellcmdflag, " +"))
    argv[#argv + 1] = command
  end
  return argv
end

---@param pid integer a terminal's first process, which leads its group
function M.started(pid)
  groups[pid] = true
  tell_reaper()
end

---Forgets the group, as its number may be used again. What is left of it is found by its label.
---@param pid integer
function M.exited(pid)
  groups[pid] = nil
  tell_reaper()
end

---Asks processes to end, and kills those that are left a second later.
---@param what { group?: integer, label?: string, hang_up?: boolean } an interactive shell ignores all but a hang-up
---@param on_done? function
function M.stop(what, on_done)
  run_stop({ what.hang_up and "HUP TERM" or "TERM", what.label or "", tostring(what.group or "") }, nil, on_done)
end

---For an editor that is leaving: ends the group of each job and language server. Neovim signals only its leader.
function M.stop_children_on_leave()
  local children = vim.tbl_filter(function(pid)
    return not cleaners[pid]
  end, vim.api.nvim_get_proc_children(vim.uv.os_getpid()))
  if #children > 0 then
    vim.api.nvim_create_autocmd("VimLeave", {
      callback = function()
        run_stop({ "TERM", "", unpack(vim.tbl_map(tostring, children)) })
      end,
    })
  end
end

return M
