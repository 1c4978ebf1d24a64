if vim.g.loaded_mcp_server then
  return
end

-- As Ex commands these cost a quarter of what the API calls do, and this file runs at every start.
vim.api.nvim_exec2(
  [[
let g:loaded_mcp_server = 1

command! -bar -nargs=? McpServerStart call v:lua.require'mcp_server'.start(trim(<q-args>))
command! -bar McpServerStop call v:lua.require'mcp_server'.stop()
command! -bar McpServerStatus call v:lua.require'mcp_server.commands'.status()
command! -bar -nargs=? -complete=customlist,v:lua.require'mcp_server.ui.config_snippets'.complete
  \ McpServerConfig call v:lua.require'mcp_server.commands'.config(trim(<q-args>))
command! -bar -bang -nargs=? -complete=customlist,v:lua.require'mcp_server.ui.config_snippets'.complete
  \ McpServerSetup call v:lua.require'mcp_server.server.setup'.run(trim(<q-args>), <bang>0 ? v:true : v:false)
command! -bar -bang McpServerWatch call v:lua.require'mcp_server.commands'.watch(<bang>0 ? v:true : v:false)
command! -bar McpServerLog call v:lua.require'mcp_server.ui.log'.open()
command! -bar McpServerReview call v:lua.require'mcp_server.ui.review'.toggle()
command! -bar -range -bang McpServerAccept
  \ call v:lua.require'mcp_server.ui.accept_reject'.accept(#{all: <bang>0, line1: <line1>, line2: <line2>})
command! -bar -range -bang McpServerReject
  \ call v:lua.require'mcp_server.ui.accept_reject'.reject(#{all: <bang>0, line1: <line1>, line2: <line2>})
command! -bar -nargs=? McpServerUndo call v:lua.require'mcp_server.ui.accept_reject'.undo(trim(<q-args>))

noremap <silent> <Plug>(McpServerAccept) :McpServerAccept<CR>
noremap <silent> <Plug>(McpServerReject) :McpServerReject<CR>
nnoremap <Plug>(McpServerNext) <Cmd>lua require('mcp_server.ui.review').jump(1)<CR>
nnoremap <Plug>(McpServerPrevious) <Cmd>lua require('mcp_server.ui.review').jump(-1)<CR>

if v:vim_did_enter
  " A plugin manager calls setup() right after this file, and its options must count.
  call timer_start(0, {-> exists('g:mcp_server_autostart') ? v:lua.require'mcp_server'._autostart() : 0})
else
  autocmd VimEnter * ++once if exists('g:mcp_server_autostart') | call v:lua.require'mcp_server'._autostart() | endif
endif
]],
  {}
)
