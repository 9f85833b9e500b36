from hmc_emotion.cli.main import main

raise SystemExit(main())
