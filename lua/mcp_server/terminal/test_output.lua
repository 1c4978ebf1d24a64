-- The lines in which test runners name a failed test and say what it expected.
local M = {}

local NAMES = {
  "^%s*FAIL%s+%S.- > (.+)", -- vitest
  "^%s*● (.+)", -- jest
  "^%s*✖ (.+) %([%d.]+ms%)$", -- node --test
  "^%s*%-%-%- FAIL: (%S+)", -- go test
  "^%-%-%-%- (%S+) stdout %-%-%-%-", -- cargo test
  "^___+ (%S.-) ___+$", -- pytest
  "^FAIL: (%S+ %(.+%))", -- unittest
}

local EXPECTATIONS = {
  "^%s*(Expected.-: .+)", -- jest
  "^%s*(Received.-: .+)",
  "^(assertion .*failed.*)", -- cargo test
  "^%s*(left: .+)",
  "^%s*(right: .+)",
  "^E   (%S.+)", -- pytest
}

---@param patterns string[]
---@return fun(line: string): string?
local function first_match(patterns)
  return function(line)
    for _, pattern in ipairs(patterns) do
      local found = line:match(pattern)
      if found then
        return found
      end
    end
  end
end

M.test_name = first_match(NAMES)
M.expectation = first_match(EXPECTATIONS)

return M
