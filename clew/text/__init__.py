"""English and Markdown, for every part: words, sentences, blocks, dates and verbs; and paths."""
