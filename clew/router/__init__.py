"""Intent, time, the language-model gateway and answers."""
