//! Who the server says it is: one database with one user.

/// The version of PostgreSQL that the server claims to be. Clients choose their catalog queries by it.
pub const SERVER_VERSION: &str = "16.6";
pub const DATABASE: &str = "linkage";
pub const USER: &str = "linkage";
/// The oid that PostgreSQL gives its first role. It owns everything here.
pub const USER_OID: i32 = 10;
pub const DATABASE_OID: i32 = 16_384;
