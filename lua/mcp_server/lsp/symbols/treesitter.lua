-- An outline from tree-sitter, for buffers that no server describes. Grammars name their nodes alike.
local M = {}

-- Parsing holds the editor up.
local MAX_BYTES = 1024 * 1024

-- stylua: ignore
local KINDS = {
  { "method", "method" }, { "constructor", "constructor" }, { "function", "function" }, { "class", "class" },
  { "struct", "struct" }, { "union", "struct" }, { "interface", "interface" }, { "trait", "interface" },
  { "impl", "class" }, { "enum", "enum" }, { "namespace", "namespace" }, { "mod", "module" },
  { "module", "module" }, { "type", "type" },
}
local FORMS = { declaration = true, definition = true, item = true, specifier = true, spec = true }
local HOLDERS = { variable_declarator = true, field = true, pair = true, assignment_statement = true }

---@param node TSNode
---@return TSNode? name
---@return string? kind
local function declared(node)
  local type = node:type()
  if HOLDERS[type] then
    -- `parse = function() end` and `const parse = () => {}`
    local name, value = node:named_child(0), node:named_child(node:named_child_count() - 1)
    value = value and value:type() == "expression_list" and value:named_child(0) or value
    return value and value ~= name and value:type():find("function") and name or nil, "function"
  end
  local form = type:match("_(%a+)$")
  if (form and not FORMS[form]) or (form == "specifier" and not node:field("body")[1]) then
    return nil
  end
  for _, kind in ipairs(KINDS) do
    if ("_" .. type .. "_"):find("_" .. kind[1] .. "_", 1, true) then
      local name = node:field("name")[1] or node:field("declarator")[1] or (kind[1] == "impl" and node:field("type")[1])
      while name and name:field("declarator")[1] do
        name = name:field("declarator")[1]
      end
      return name or nil, kind[2]
    end
  end
end

---@param buf integer
---@return TSNode? root nil if there is no parser for the buffer
local function root_of(buf)
  if vim.api.nvim_buf_get_offset(buf, vim.api.nvim_buf_line_count(buf)) > MAX_BYTES then
    return nil
  end
  local ok, parser = pcall(vim.treesitter.get_parser, buf)
  return ok and parser and assert(parser:parse())[1]:root() or nil
end

---@param buf integer
---@param line integer 1-based
---@param column integer 1-based, of a variable's name
---@return integer? line on which the assignment to it ends
---@return integer? bytes of that line up to its end
function M.end_of_assignment(buf, line, column)
  local root = root_of(buf)
  local node = root and root:named_descendant_for_range(line - 1, column - 1, line - 1, column - 1)
  while node and node:start() == line - 1 do
    local kind = node:type()
    if kind:find("assignment") or kind:find("declarator") or kind == "variable_declaration" then
      local row, bytes = node:end_()
      return not node:has_error() and row + 1 or nil, bytes
    end
    node = node:parent()
  end
end

---@param buf integer
---@return mcp.Symbol[]? symbols nil if there is no parser for the buffer
function M.outline(buf)
  local root = root_of(buf)
  if not root then
    return nil
  end
  local symbols = {}
  ---@param node TSNode
  ---@param parent? mcp.Symbol
  local function visit(node, parent)
    local name, kind = declared(node)
    if name and kind then
      local outer = node:parent()
      local first, column, last, end_column = (outer and outer:type() == "decorated_definition" and outer or node):range()
      local name_line, name_column = name:start()
      parent = {
        name = vim.treesitter.get_node_text(name, buf),
        kind = kind,
        line = first + 1,
        end_line = end_column == 0 and last > first and last or last + 1,
        name_line = name_line + 1,
        name_column = name_column + 1,
        parent = parent,
        range = { start = { line = first, character = column }, ["end"] = { line = last, character = end_column } },
        encoding = "utf-8",
        implements = node:type() == "impl_item",
      }
      symbols[#symbols + 1] = parent
    end
    for child in node:iter_children() do
      if child:named_child_count() > 0 then
        visit(child, parent)
      end
    end
  end
  visit(root)
  return symbols
end

return M
