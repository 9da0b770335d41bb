# RPostgres lists the tables and their fields, reads a linkage and binds parameters. libpq's variables name the server.
library(DBI)

connection <- dbConnect(RPostgres::Postgres(), bigint = "integer")
stopifnot(
  all(c("linked", "registry", "reports") %in% dbListTables(connection)),
  dbExistsTable(connection, "linked"),
  !dbExistsTable(connection, "absent"),
  identical(dbListFields(connection, "linked"), c("a_id", "b_id", "born", "status", "weight"))
)

linked <- dbReadTable(connection, "linked")
stopifnot(nrow(linked) == 1000, inherits(linked$born, "Date"), is.double(linked$weight))

since <- as.Date("1960-01-01")
bound <- dbGetQuery(
  connection,
  "SELECT a_id FROM linked WHERE status = $1 AND born >= $2 ORDER BY a_id",
  params = list("link", since)
)
stopifnot(nrow(bound) > 100, identical(bound$a_id, sort(linked$a_id[linked$status == "link" & linked$born >= since])))

dbDisconnect(connection)
cat("RPostgres", format(packageVersion("RPostgres")), "read the view and bound parameters.\n")
