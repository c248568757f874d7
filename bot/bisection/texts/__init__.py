"""What the bot writes about a bisection. Plain functions, from records to Markdown."""
