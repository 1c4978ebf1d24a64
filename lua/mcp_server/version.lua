-- The version in package.json. A host of another version refuses to serve this Lua.
return "0.1.0"
