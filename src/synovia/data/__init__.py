"""Reading a group's files: sheets, pictures, volumes and masks; and splitting patients."""
