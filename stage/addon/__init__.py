"""What enabling the extension registers: its properties and its handlers."""
