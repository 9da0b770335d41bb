//! A scheduler and two executors, as processes on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use arrow_flight::Ticket;
use arrow_flight::flight_service_client::FlightServiceClient;
use tonic::Code;
use tonic::transport::Endpoint;

use crate::support::{Output, Program, SECRET};

const SIDES: &str = "'sample/reports.parquet', 'sample/registry.parquet'";

struct Service {
    child: Child,
    log: Receiver<String>,
}

impl Service {
    /// In a folder of its own, so that relative paths mean nothing to it.
    fn start(home: &Program, arguments: &[&str]) -> Self {
        let mut child = home.command(arguments).env("TMPDIR", home.folder()).stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, log), lines) = (channel(), BufReader::new(child.stderr.take().unwrap()).lines());
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, log }
    }

    fn wait_for(&self, words: &str) -> String {
        std::iter::repeat_with(|| self.log.recv_timeout(Duration::from_secs(120)).expect(words))
            .find(|line| line.contains(words))
            .unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

struct Cluster {
    url: String,
    executors: Vec<Service>,
    _scheduler: Service,
    _home: Program,
}

impl Cluster {
    fn start(flags: &[&str]) -> Self {
        let home = Program::new();
        let scheduler = Service::start(&home, &["scheduler", "--port", "0"]);
        let url = scheduler.wait_for("Listening on ").replace("Listening on ", "");
        let executors: Vec<_> =
            (0..2).map(|_| Service::start(&home, &[&["executor", "--scheduler", &url], flags].concat())).collect();
        let cluster = Self { url, executors, _scheduler: scheduler, _home: home };
        // An executor that has had a share is known to the scheduler.
        let mut is_known = [false; 2];
        for _ in 0..200 {
            cluster.run(&cluster._home, "SELECT * FROM NGRAM_MATCH((SELECT 'a' AS x), (SELECT 'a' AS x), on => x)");
            is_known.iter_mut().zip(cluster.logs()).for_each(|(is_known, log)| *is_known |= log.contains("share"));
            if is_known == [true; 2] {
                return cluster;
            }
        }
        panic!("an executor never joined");
    }

    fn run(&self, client: &Program, sql: &str) -> Output {
        client.run(&["--cluster", &self.url, "--format", "csv", "-c", sql], &[])
    }

    /// What each executor has said since the last call.
    fn logs(&self) -> Vec<String> {
        std::thread::sleep(Duration::from_millis(50));
        self.executors.iter().map(|executor| executor.log.try_iter().map(|line| line + "\n").collect()).collect()
    }

    #[track_caller]
    fn agrees(&self, client: &Program, sql: &str) {
        assert_same(&self.run(client, sql), &client.run(&["--format", "csv", "-c", sql], &[]), sql);
    }
}

#[track_caller]
fn assert_same(found: &Output, expected: &Output, sql: &str) {
    let sorted = |text: &str| {
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    assert_eq!((found.code, expected.code), (Some(0), Some(0)), "{sql}: {}{}", found.err, expected.err);
    assert!(expected.out.lines().count() > 1, "{sql} gives no rows");
    crate::support::assert_same_rows(&sorted(&found.out), &sorted(&expected.out), sql);
    assert_eq!(sorted(&found.err), sorted(&expected.err), "{sql}");
}

#[test]
fn the_result_is_that_of_one_machine() {
    let (client, cluster) = (Program::with_sample(6000), Cluster::start(&[]));
    // With a given prior the left rows are no rivals, so there is nothing to resolve.
    for (arguments, resolves) in [(", prior => 0.0001", 0), ("", 1), (", one_to_one => true", 1)] {
        cluster.agrees(&client, &format!("SELECT * FROM PRL_LINK({SIDES}{arguments})"));
        let logs = cluster.logs();
        // Executors fetch their tasks, and these shares are so short that one executor may get them all.
        let prepares_once = |log: &String| log.matches("preparing").count() == usize::from(log.contains("Job"));
        assert!(logs.iter().all(prepares_once) && logs.concat().contains("share"), "{logs:?}");
        assert_eq!(logs.concat().matches("resolving").count(), resolves, "{logs:?}");
        assert_eq!(logs.concat().matches("learning").count(), 1, "{logs:?}");
    }

    client.succeed(&["-c", "COPY (SELECT *, id % 8 AS part FROM 'sample/reports.parquet') TO 'parts/' STORED AS PARQUET PARTITIONED BY (part)"]);
    client.succeed(&["-c", "COPY (SELECT * FROM 'sample/reports.parquet') TO 'reports.csv'"]);
    let models = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models");
    let both = "(SELECT * FROM 'sample/registry.parquet' UNION ALL SELECT * REPLACE (-id AS id) FROM 'sample/reports.parquet')";
    let decisions = "(SELECT report_id AS a_id, patient_id + report_id % 2 * 100000 + 1 AS b_id, report_id % 3 = 0 AS is_match FROM 'sample/true_links.parquet' WHERE report_id < 90)";
    for sql in [
        format!("SELECT * FROM NGRAM_MATCH({SIDES}, on => surname1, one_to_one => true)"),
        "SELECT a_x, b_x FROM NGRAM_MATCH((SELECT DISTINCT surname1 AS x FROM 'reports.csv'), (SELECT DISTINCT surname1 AS x FROM 'reports.csv'), on => x, threshold => 1, one_to_one => true, only_if => a_x = b_x)".to_owned(),
        "SET linkage.device = 'opencl'; SELECT * FROM PRL_LINK('parts', 'sample/registry.parquet', model => 'ekr', top_k => 2, details => true)".to_owned(),
        "SELECT * FROM PRL_LINK('reports.csv', 'sample/registry.parquet', model => 'ekr', one_to_one => true)".to_owned(),
        format!("SELECT * FROM PRL_LINK({SIDES}, model => 'ekr', only_if => b_birth_year > (SELECT avg(birth_year) FROM 'reports.csv'))"),
        format!("SELECT * FROM PRL_CLUSTER({both}, model => 'ekr', upper => 25)"),
        format!("SELECT * FROM PRL_CLUSTER({both})"),
        format!("SELECT * FROM PRL_LINK({SIDES}, only_if => a_id % 3 <> b_id % 3, one_to_one => true)"),
        "SELECT * FROM PRL_LINK((SELECT id, surname1 || ', ' || forename1 AS name, birth_year AS born, municipality AS town FROM 'reports.csv'), 'sample/registry.parquet')".to_owned(),
        format!("SELECT * FROM PRL_LINK({SIDES}, compare => [proper_name(forename1, aliases => (SELECT 'Anna' AS x, 'Maria' AS y)), exact(family_name(surname1) = surname1), any_date(join_date(birth_year, birth_month, birth_day))])"),
        format!("SELECT * FROM PRL_LINK({SIDES}, entity => municipality, compare => [proper_name(surname1 = list_of(surname1, birth_name1)), exact(forename1), exact(birth_year)])"),
        format!("SELECT * FROM PRL_CLUSTER(PRL_UNION({SIDES}))"),
        format!("SELECT * FROM PRL_BLOCKS({SIDES}, model => 'ekr')"),
        format!("SELECT * FROM PRL_LINK({SIDES}, model => 'ekr', decisions => {decisions})"),
        format!("SELECT * FROM PRL_REVIEW((SELECT * FROM PRL_LINK({SIDES}, decisions => {decisions})), rows => 9)"),
        format!("SELECT * FROM PRL_QUESTIONS({SIDES}, decisions => {decisions}, rows => 9)"),
        format!("CREATE TABLE old AS SELECT * FROM PRL_CLUSTER('sample/registry.parquet', model => 'ekr'); SELECT * FROM PRL_CLUSTER({both}, model => 'ekr', previous => old, decisions => {decisions})"),
        format!("SELECT * FROM MATCH_QUALITY((SELECT * FROM PRL_LINK({SIDES}, model => 'ekr')), 'sample/true_links.parquet')"),
        format!("SELECT * FROM PRL_LINK('{models}/splink-rows.json', '{models}/splink-rows.json', model => '{models}/splink.json', top_k => 3)"),
        "CREATE TABLE t AS SELECT * REPLACE (id % 1000 AS id) FROM 'reports.csv'; SELECT * FROM PRL_LINK(t, (SELECT * FROM t UNION ALL SELECT * FROM t), model => 'ekr')".to_owned(),
        "SELECT * FROM PRL_LINK((SELECT * FROM 'reports.csv' ORDER BY id LIMIT 50), 'sample/registry.parquet', model => 'ekr')".to_owned(),
        "SELECT * FROM PRL_LINK((SELECT * FROM 'reports.csv' WHERE id IN (SELECT id FROM 'parts' GROUP BY id HAVING id > 300)), 'sample/registry.parquet')".to_owned(),
        "SELECT * FROM PRL_LINK('reports.csv', (SELECT * FROM 'reports.csv' WHERE false), model => 'ekr')".to_owned(),
        "SELECT * FROM NGRAM_MATCH((SELECT surname1 AS x, max(id) FROM 'reports.csv' GROUP BY 1), (WITH RECURSIVE t (x) AS (SELECT 'Me' UNION ALL SELECT x || 'i' FROM t WHERE length(x) < 4) SELECT * FROM t), on => x, threshold => 0.3)".to_owned(),
        "SELECT * FROM NGRAM_MATCH('sample/mouse_anatomy.parquet', 'sample/human_anatomy.parquet', on => names, weighting => 'idf')".to_owned(),
        "SELECT s.id, v.id AS vendor FROM 'sample/shops.parquet' s JOIN 'sample/vendors.parquet' v ON NGRAM_MATCH(s.name, v.title, 0.6)".to_owned(),
        "SELECT * FROM NGRAM_MATCH((SELECT 'n' || value AS x FROM range(50)), (SELECT 'n' || value AS x FROM range(20, 90)), on => x)".to_owned(),
    ] {
        cluster.agrees(&client, &sql);
        assert!(cluster.logs().concat().contains("share"), "{sql} did not run on the cluster");
    }
    let refused = cluster
        .run(&client, "SELECT * FROM PRL_DEDUPE((SELECT * REPLACE (1 AS id) FROM 'reports.csv'), model => 'ekr')");
    assert!(refused.code == Some(1) && refused.err.starts_with("Error: the table's key"), "{}", refused.err);
}

#[test]
fn a_right_side_too_large_for_an_executor_is_split() {
    let (client, cluster) = (Program::with_sample(40_000), Cluster::start(&["-m", "4m"]));
    let sql = "SELECT * FROM PRL_LINK((SELECT * FROM 'sample/reports.parquet' WHERE id < 2000), 'sample/registry.parquet', model => 'ekr')";
    cluster.agrees(&client, sql);
    let refused = cluster.run(&client, &format!("SELECT * FROM PRL_LINK({SIDES})"));
    assert!(refused.code == Some(1) && refused.err.contains("memory"), "{}", refused.err);
}

#[test]
fn every_port_asks_for_the_token() {
    let (client, cluster) = (Program::new(), Cluster::start(&[]));
    let sql = "SELECT * FROM NGRAM_MATCH((SELECT 'a' AS x), (SELECT 'a' AS x), on => x)";
    for arguments in [&["--cluster", &cluster.url, "-c", sql][..], &["executor", "--scheduler", &cluster.url]] {
        let refused = client.run(arguments, &[("LINKAGE_TOKEN", "the-token-of-the-tests-and-more")]);
        assert!(refused.code == Some(1) && refused.err.contains("another token"), "{}", refused.err);
    }
    assert!(client.run(&["scheduler"], &[("LINKAGE_TOKEN", "short")]).err.contains("at least 16"));

    let executor = Service::start(&client, &["executor", "--scheduler", &cluster.url]);
    let line = executor.wait_for("Listening on ");
    let url = format!("http://{}", line.trim_start_matches("Listening on ").split(',').next().unwrap());
    let fetch = async {
        loop {
            let Ok(channel) = Endpoint::from_shared(url.clone()).unwrap().connect().await else { continue };
            return FlightServiceClient::new(channel).do_get(Ticket::default()).await.err().map(|status| status.code());
        }
    };
    assert_eq!(tokio::runtime::Runtime::new().unwrap().block_on(fetch), Some(Code::Unauthenticated));
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_token_is_a_file_that_only_its_owner_can_read() {
    use std::os::unix::fs::PermissionsExt;

    let home = Program::new();
    let path = home.folder().join("datafusion-linkage/cluster-token");
    let run = || {
        let mut client = home.command(&["--cluster", "df://localhost", "-c", "SELECT 1"]);
        client.env_remove("LINKAGE_TOKEN").env("XDG_CONFIG_HOME", home.folder()).output().unwrap()
    };
    assert!(run().status.success());
    let token = std::fs::read_to_string(&path).unwrap();
    assert_eq!((token.trim().len(), path.metadata().unwrap().permissions().mode() & 0o777), (32, 0o600));
    assert!(run().status.success());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), token);

    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    assert!(String::from_utf8(run().stderr).unwrap().contains("chmod 600"));
}

#[test]
fn a_lost_executor_loses_no_row_and_losing_all_is_an_error() {
    let (client, mut cluster) = (Program::with_sample(200_000), Cluster::start(&[]));
    let sql = format!("SELECT a_id, b_id, weight FROM PRL_LINK({SIDES}, model => 'ekr', block => [])");
    let (url, slowly) = (cluster.url.clone(), format!("SET linkage.search = 'exhaustive'; {sql}"));
    let mut run_and_kill = || {
        std::thread::scope(|scope| {
            cluster.logs();
            let query = scope.spawn(|| client.run(&["--cluster", &url, "--format", "csv", "-c", &slowly], &[]));
            // By its second share it holds a finished one, which is lost too.
            let executor = cluster.executors.pop().unwrap();
            (0..2).for_each(|_| drop(executor.wait_for("share")));
            drop(executor);
            query.join().unwrap()
        })
    };
    assert_same(&run_and_kill(), &client.run(&["--format", "csv", "-c", &sql], &[]), &sql);
    let failed = run_and_kill();
    assert!(failed.code == Some(1) && failed.err.contains("executor"), "{}", failed.err);
    assert!(cluster.run(&client, &sql).err.contains("has no executor"));

    drop(cluster);
    let refused = client.run(&["--cluster", &url, "-c", &sql], &[]);
    assert!(refused.code == Some(1) && refused.err.contains("no scheduler answers"), "{}", refused.err);
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_on_the_client_stops_the_executors() {
    executors_stop_after("-INT", Some(130));
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_that_is_killed_loses_its_job() {
    executors_stop_after("-KILL", None);
}

#[cfg(target_os = "linux")]
fn executors_stop_after(signal: &str, status: Option<i32>) {
    let (client, cluster) = (Program::new(), Cluster::start(&[]));
    let names = |rows: u64| format!("(SELECT 'name ' || value AS x FROM range({rows}))");
    let endless = format!("(SELECT a.x || b.x AS x FROM {0} a, {0} b)", names(99_999));
    let sql = format!(
        "SET linkage.device = 'native'; SELECT count(*) FROM NGRAM_MATCH({}, {}, on => x, threshold => 0.2)",
        endless,
        names(9999)
    );
    let mut query = client.command(&["--cluster", &cluster.url, "-c", &sql]).spawn().unwrap();
    cluster.executors.iter().for_each(|executor| drop(executor.wait_for("share")));
    std::process::Command::new("kill").args([signal, &query.id().to_string()]).status().unwrap();
    assert_eq!(query.wait().unwrap().code(), status);

    // The fields for the time on a CPU.
    let busy_time = |executor: &Service| {
        std::fs::read_to_string(format!("/proc/{}/stat", executor.child.id()))
            .unwrap()
            .split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum::<u64>()
    };
    let is_idle = |_| {
        let before: u64 = cluster.executors.iter().map(busy_time).sum();
        std::thread::sleep(Duration::from_millis(500));
        cluster.executors.iter().map(busy_time).sum::<u64>() - before < 3
    };
    assert!((0..40).any(is_idle));
}

#[test]
fn executors_read_a_secret_themselves_so_that_no_message_holds_it() {
    let (client, cluster) = (Program::with_sample(1000), Cluster::start(&[]));
    let sides =
        ["applicants", "residents"].map(|name| format!("PRL_ENCODE('sample/{name}.parquet', secret => 'study')"));
    cluster.agrees(&client, &format!("SELECT a_id, b_id, weight FROM PRL_LINK({})", sides.join(", ")));

    // This secret is the client's alone, and it does not travel.
    let tokens = "(SELECT id, hmac('own', surname) AS token FROM 'sample/residents.parquet')";
    let sql = format!("SELECT count(*) FROM NGRAM_MATCH({tokens}, {tokens}, on => token)");
    let output = client.run(&["--cluster", &cluster.url, "-c", &sql], &[("LINKAGE_SECRET_OWN", SECRET)]);
    assert!(output.err.contains("Set LINKAGE_SECRET_OWN"), "{}", output.err);
    assert!(!cluster.logs().concat().contains(SECRET));
}
