"""The gateway to language models, and what is written with them: answers and extracted facts."""
