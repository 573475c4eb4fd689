-- For Neovim 0.11 or later. Put this in ~/.config/nvim/plugin/, and lowerdeck.vim in ~/.config/nvim/syntax/.
vim.filetype.add({ extension = { rules = "lowerdeck" } })
vim.lsp.config("lowerdeck", {
  cmd = { "lowerdeck", "rules", "lsp" },
  filetypes = { "lowerdeck" },
  init_options = { gpu = "sm_80" },
})
vim.lsp.enable("lowerdeck")
