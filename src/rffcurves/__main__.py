from rffcurves.cli import main

raise SystemExit(main())
