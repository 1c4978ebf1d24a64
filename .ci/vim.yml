base: lua51
globals:
  vim:
    any: true
  # The message is optional: without it, assert() only narrows a type.
  assert:
    args:
      - type: any
      - type: any
        required: false
