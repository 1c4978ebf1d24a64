export const INSTRUCTIONS = `In the user's live Neovim, buffers can differ from the disk, so use these tools to see unsaved work, what the user is looking at, and diagnostics.

- The user may be typing. Reading and editing through these tools keeps their unsaved work. Files need not be open.
- buffer_id or buffer_path names a buffer; with neither, the one the user is in. Paths are absolute or relative to the project. Lines and byte columns start at 1, and ranges are inclusive.
- When the user says "this" or "here", call get_context or get_visual_selection.
- To point at one place, use open_file. For several places, use set_quickfix_list with open=true. To explain or question code, use add_notes. For a git comparison, use show_git_diff; for other texts, show_diff.
- Edit with edit_text, or apply_edits for several files. A change is not on disk until you pass save=true or call save_buffer. Its result has the new diagnostics, waiting up to wait_ms for them. The user may reject it.
- For a position, give line and symbol (text on that line) rather than a column; symbol alone means its declaration.
- Errors start with a code and say what to do. After EDITOR_BUSY nothing has happened, so retry. After PERMISSION_DENIED, ask the user; do not work around it.`;
