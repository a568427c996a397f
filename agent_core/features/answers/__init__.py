"""Team answers: corrections and saved answers that people write in the chat, and that `search_library` finds."""
