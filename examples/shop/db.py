"""db.py PORT FILE: SQLite behind a port, so that it can freeze and fail as a database server does."""

import json
import sqlite3
import sys
import threading

from shop import Handler, serve

TABLES = ("orders", "invoices")
db, turn = sqlite3.connect(sys.argv[2], check_same_thread=False), threading.Lock()
db.execute("pragma journal_mode = wal")
for table in TABLES:
    db.execute(f"create table if not exists {table} (id text)")
    db.execute(f"create index if not exists {table}_by_id on {table} (id)")


class Database(Handler):
    def do_GET(self) -> None:
        if (table := self.path[1:]) not in TABLES:
            return self.answer(404)
        with turn:
            rows = db.execute(f"select id from {table}").fetchall()
        return self.answer(200, "".join(f"{id}\n" for (id,) in rows))

    def do_POST(self) -> None:
        asked = json.loads(self.read())
        with turn, db:
            for table in (each for each in TABLES if each in asked["tables"]):
                unless = f" where not exists (select 1 from {table} where id = :id)" * asked["unless_there"]
                db.executemany(f"insert into {table} select :id{unless}", ({"id": id} for id in asked["ids"]))
        self.answer(200)


serve(int(sys.argv[1]), Database)
