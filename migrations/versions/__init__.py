"""One module for each revision. They import nothing from the application, which moves on."""
