-- Drives the server from a real Neovim. With `vss` on the PATH:
--   nvim --headless --clean -u editors/neovim/vss.lua -l editors/neovim/test.lua

---@param what string
---@param holds fun(): boolean
local function await(what, holds)
  assert(vim.wait(20000, holds, 10), "never happened: " .. what)
end

---@param buffer integer
---@return string
local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

---@param code string?
local function await_diagnostic(code)
  await("the diagnostic " .. tostring(code), function()
    return (vim.diagnostic.get(0)[1] or {}).code == code
  end)
end

---Puts the cursor just after the first occurrence of some text.
---@param text string
local function go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. text, "ce") > 0, text)
end

---@param method vim.lsp.protocol.Method.ClientToServer.Request
---@return any
local function ask(method)
  local answers = vim.lsp.buf_request_sync(0, method, vim.lsp.util.make_position_params(0, "utf-16"), 20000)
  return assert(answers)[1].result
end

local folder = vim.fn.tempname()
vim.fn.mkdir(folder)
vim.fn.writefile({ "/// Waiting customers.", "place queue = 3" }, folder .. "/parts.vss")
vim.fn.writefile({
  'use "parts.vss"',
  'symbol Door = "🚪" transition serve:queu->none after normal(10,2) emit Door',
}, folder .. "/main.vss")
vim.cmd.edit(folder .. "/main.vss")

await_diagnostic("E004")
go_to("queu")
vim.lsp.buf.code_action({ apply = true })
await_diagnostic(nil)

vim.lsp.buf.format({ timeout_ms = 20000 })
assert(text_of(0):find("\ntransition serve: queue -> none after normal(10, 2) emit Door", 1, true))

go_to("normal")
assert(ask("textDocument/hover").contents.value:find("Mean 10, standard deviation 2"))
go_to("emit D")
assert(ask("textDocument/completion")[1].label == "Door")
go_to("queue")
assert(vim.endswith(ask("textDocument/definition").uri, "/parts.vss"))

vim.lsp.buf.rename("line")
await("the rename", function()
  return text_of(0):find("line %-> none") ~= nil and text_of(vim.fn.bufnr(folder .. "/parts.vss")):find("place line") ~= nil
end)

vim.api.nvim_buf_set_lines(0, -1, -1, true, { "transition wear after normal(1, 5)" })
await_diagnostic("W004")
print("ok")
