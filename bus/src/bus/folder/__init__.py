"""The bus on a folder, shared by the processes of one machine."""
