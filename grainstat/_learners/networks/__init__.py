"""Neural networks of all variables at once. They train with torch and predict with numpy."""
