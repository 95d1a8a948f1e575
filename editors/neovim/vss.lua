vim.filetype.add({ extension = { vss = "vss" } })
vim.lsp.config("vss", { cmd = { "vss", "lsp" }, filetypes = { "vss" }, root_markers = { ".git" } })
vim.lsp.enable("vss")
