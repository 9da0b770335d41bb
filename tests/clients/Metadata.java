import java.sql.*;
import java.time.OffsetDateTime;
import java.util.Arrays;

/** Prints what a BI tool learns from the JDBC driver. The arguments are the URL and the password. */
public class Metadata {
    /** From the fifth run on, the driver asks for binary results. */
    static final int RUNS = 7;

    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        System.out.print(label + ":");
        while (rows.next()) {
            for (String column : columns) System.out.print(" " + rows.getString(column));
        }
        System.out.println();
    }

    static void describeResult(Connection connection) throws SQLException {
        String sql = "SELECT *, id::numeric(10, 2) FROM \"visits 2024\"";
        ResultSetMetaData result = connection.createStatement().executeQuery(sql).getMetaData();
        System.out.print("result:");
        for (int column = 1; column <= result.getColumnCount(); column++) {
            String type = result.getColumnTypeName(column);
            System.out.print(" " + result.getColumnLabel(column) + " " + type + " " + result.getPrecision(column));
        }
        System.out.println();
    }

    /** The driver sends a timestamp as text with an offset, and leaves its type to the server. */
    static void bindMoments(Connection connection) throws SQLException {
        PreparedStatement query = connection.prepareStatement(
            "SELECT ?::timestamp, ?::timestamptz, seen::timestamp < ? FROM \"visits 2024\" WHERE seen = ?");
        for (int place = 1; place <= 3; place++) query.setTimestamp(place, Timestamp.valueOf("2024-03-02 10:30:01.5"));
        query.setDate(4, Date.valueOf("2024-03-02"));
        for (int run = 0; run < RUNS; run++) {
            ResultSet row = query.executeQuery();
            row.next();
            OffsetDateTime moment = row.getObject(2, OffsetDateTime.class);
            System.out.println("moments: " + row.getTimestamp(1) + " " + moment.toInstant() + " " + row.getBoolean(3));
        }
    }

    static void bindArrays(Connection connection) throws SQLException {
        PreparedStatement query =
            connection.prepareStatement("SELECT array_agg(id ORDER BY id), ? FROM reports WHERE id = ANY(?)");
        query.setArray(1, connection.createArrayOf("text", new String[] {"a b", null}));
        query.setArray(2, connection.createArrayOf("int8", new Long[] {3L, 1L}));
        for (int run = 0; run < RUNS; run++) {
            ResultSet row = query.executeQuery();
            row.next();
            String ids = Arrays.toString((Long[]) row.getArray(1).getArray());
            System.out.println("arrays: " + ids + " " + Arrays.toString((String[]) row.getArray(2).getArray()));
        }
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0], "linkage", arguments[1])) {
            DatabaseMetaData about = connection.getMetaData();
            print("schemas", about.getSchemas(), "TABLE_SCHEM");
            print("catalogs", about.getCatalogs(), "TABLE_CAT");
            print("types", about.getTypeInfo(), "TYPE_NAME");
            print("privileges", about.getTablePrivileges(null, "public", "reports"), "GRANTEE", "PRIVILEGE");
            print("tables", about.getTables(null, "public", "re%", new String[] {"TABLE"}), "TABLE_NAME");
            print("views", about.getTables(null, "public", "%", new String[] {"VIEW"}), "TABLE_NAME");
            print("columns", about.getColumns(null, "public", "links", "%"), "COLUMN_NAME", "TYPE_NAME");
            print("keys", about.getPrimaryKeys(null, "public", "reports"), "COLUMN_NAME");
            print("references", about.getImportedKeys(null, "public", "reports"), "PKTABLE_NAME");
            print("indexes", about.getIndexInfo(null, "public", "reports", false, true), "INDEX_NAME");
            print("functions", about.getFunctions(null, "pg_catalog", "initcap"), "FUNCTION_SCHEM", "FUNCTION_NAME");
            print("procedures", about.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
            print("domains", about.getUDTs(null, "public", "%", new int[] {Types.DISTINCT}), "TYPE_NAME");
            System.out.println("keywords: " + about.getSQLKeywords().contains("ilike"));
            describeResult(connection);
            bindMoments(connection);
            bindArrays(connection);

            connection.setAutoCommit(false);
            PreparedStatement query = connection.prepareStatement(
                "SELECT b_id, weight FROM PRL_LINK(reports, registry, model => ?, min_weight => ?) WHERE a_gender = ?");
            System.out.println("described: " + query.getMetaData().getColumnTypeName(2));
            query.setString(1, "ekr");
            query.setDouble(2, 30);
            query.setString(3, "m");
            query.setFetchSize(50);
            for (int run = 0; run < RUNS; run++) {
                int links = 0;
                for (ResultSet rows = query.executeQuery(); rows.next(); ) links += rows.getDouble(2) >= 30 ? 1 : 0;
                System.out.println("links: " + links);
            }
        }
    }
}
