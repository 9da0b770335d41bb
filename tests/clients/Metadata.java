import java.sql.*;

/** Prints what a BI tool learns from the JDBC driver. The arguments are the URL and the password. */
public class Metadata {
    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        System.out.print(label + ":");
        while (rows.next()) {
            for (String column : columns) System.out.print(" " + rows.getString(column));
        }
        System.out.println();
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0], "linkage", arguments[1])) {
            DatabaseMetaData about = connection.getMetaData();
            print("schemas", about.getSchemas(), "TABLE_SCHEM");
            print("tables", about.getTables(null, "public", "re%", new String[] {"TABLE"}), "TABLE_NAME");
            print("views", about.getTables(null, "public", "%", new String[] {"VIEW"}), "TABLE_NAME");
            print("columns", about.getColumns(null, "public", "links", "%"), "COLUMN_NAME", "TYPE_NAME");
            print("keys", about.getPrimaryKeys(null, "public", "reports"), "COLUMN_NAME");
            print("references", about.getImportedKeys(null, "public", "reports"), "PKTABLE_NAME");

            connection.setAutoCommit(false);
            PreparedStatement query = connection.prepareStatement(
                "SELECT b_id, weight FROM PRL_LINK(reports, registry, model => ?, min_weight => ?) WHERE a_gender = ?");
            System.out.println("described: " + query.getMetaData().getColumnTypeName(2));
            query.setString(1, "ekr");
            query.setDouble(2, 30);
            query.setString(3, "m");
            query.setFetchSize(50);
            // From the fifth run on, the driver asks for binary results.
            for (int run = 0; run < 7; run++) {
                int links = 0;
                for (ResultSet rows = query.executeQuery(); rows.next(); ) links += rows.getDouble(2) >= 30 ? 1 : 0;
                System.out.println("links: " + links);
            }
        }
    }
}
