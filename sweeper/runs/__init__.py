"""A run as a whole: starts or resumes one, opens its folder, and writes its reports."""
