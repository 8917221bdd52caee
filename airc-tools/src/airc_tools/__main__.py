from airc_tools.cli import main

main()
