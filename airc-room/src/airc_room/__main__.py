from airc_room.cli.main import main

raise SystemExit(main())
