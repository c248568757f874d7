release: firstbad migrate
web: firstbad serve
