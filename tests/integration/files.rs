//! Files as people save them.

use std::path::Path;

use fastrand::Rng;
use futures::TryStreamExt;

use crate::random_inputs::pick;
use crate::support::Session;

pub struct Folder {
    folder: tempfile::TempDir,
    pub session: Session,
}

impl Folder {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), session: Session::new() }
    }

    pub fn quoted(&self, name: &str) -> String {
        format!("'{}/{name}'", self.folder.path().display())
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self.quoted(name)
    }

    fn rows(&self, name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
        self.session.rows(&format!("SELECT * FROM {}", self.save(name, content)))
    }

    pub fn types(&self, file: &str) -> String {
        let frame = self.session.runtime.block_on(self.session.context.sql(&format!("SELECT * FROM {file}"))).unwrap();
        frame.schema().fields().iter().map(|field| format!("{}:{} ", field.name(), field.data_type())).collect()
    }

    pub fn warnings(&self) -> String {
        std::mem::take(&mut *self.session.messages.warnings.lock().unwrap()).join("\n")
    }
}

#[test]
fn any_dialect_of_csv_gives_back_the_values_that_were_written() {
    let folder = Folder::new();
    let values = ["Müller", "O'Neil, jr.", "a;b|c", "say \"hi\"", "two\nlines", "Null", "Na", "Strauß €"];
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (delimiter, end, gap) = (
            pick(random, &[",", ";", "\t", "|"]),
            pick(random, &["\n", "\r\n", "\r"]),
            pick(random, &["", "NA", "NULL"]),
        );
        let (quotes_all, space) = (random.bool(), pick(random, &["", "", " "]));
        let cell = |text: &str| match quotes_all || text.contains(['"', '\n']) || text.contains(delimiter) {
            true => format!("{space}\"{}\"", text.replace('"', "\"\"")),
            false => text.to_owned(),
        };
        let mut text = pick(random, &["", "Export of March\n\n", "# registry\n"]).replace('\n', end);
        text += &(pick(random, &[["id", "name", "zip", "size"], ["ID", " Name ", "Zip", "SIZE"]])
            .map(cell)
            .join(delimiter)
            + end);
        let mut expected = Vec::new();
        for id in 1..random.usize(4..40) {
            let (name, zip) =
                ((id < 3 || random.u8(..5) > 0).then(|| pick(random, &values)), format!("0{}", random.u32(1000..9999)));
            let size = if delimiter == ";" { "1,75" } else { "1.75" };
            text += &[id.to_string(), name.map_or(gap.to_owned(), cell), cell(&zip), size.to_owned()].join(delimiter);
            text += &end.repeat(pick(random, &[1, 1, 1, 2]));
            expected.push(format!("{id} {} {zip} 1.75", name.unwrap_or("-")));
        }
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let bytes: Vec<u8> = match random.u8(..5) {
            0 => text.clone().into(),
            1 => format!("\u{feff}{text}").into(),
            2 => units().flat_map(u16::to_le_bytes).collect(),
            3 => units().flat_map(u16::to_be_bytes).collect(),
            _ => text.chars().map(|character| if character == '€' { 0x80 } else { character as u8 }).collect(),
        };
        let file = folder.save(&format!("{seed}.csv"), bytes);
        assert_eq!(
            folder.session.rows(&format!("SELECT id, name, zip, size FROM {file}")),
            expected,
            "seed {seed}: {text:?}"
        );
    }
}

#[test]
fn a_column_is_text_unless_another_type_keeps_every_value() {
    let folder = Folder::new();
    let file = folder.save(
        "types.csv",
        "n,zip,long,code,x,flag,born,us,unsure,seen\n\
         1,01067,12345678901234567890,12E3,1.5,true,02.03.1970,03/13/1970,03/04/1970,2020-01-02 10:30:00\n\
         NA,10115,7,7,NaN,FALSE,13.03.1970,03/02/1970,05/06/1970,\n",
    );
    assert_eq!(
        folder.types(&file),
        "n:Int64 zip:Utf8 long:Utf8 code:Utf8 x:Float64 flag:Boolean born:Date32 us:Date32 unsure:Utf8 seen:Timestamp(µs) "
    );
    folder.session.expect(&format!("SELECT born, us FROM {file}"), &["1970-03-02 1970-03-13", "1970-03-13 1970-03-02"]);

    let late: String = (0..300_000).map(|row| format!("{row},{row}\n")).collect();
    let late = folder.save("late.csv", format!("id,code\n{late}300000,A1\n"));
    folder.session.expect(&format!("SELECT count(code), max(code) FROM {late}"), &["300001 A1"]);
    assert_eq!(folder.rows("one.csv", "name\nMeier, Ann\nWolf\nKlein\nRoth\nLang\n")[0], "Meier, Ann");
}

#[test]
fn no_row_is_taken_for_a_header_and_no_header_for_a_row() {
    let folder = Folder::new();
    for (content, names) in [
        ("name,zip\r\r\nAnn,SW1\r\r\nBob,123\r\r\nCy,456", ["Ann", "Bob", "Cy"]),
        ("name,city,,,\nAnn,Rome,,,\nBob,Oslo,x,y,z\nCy,Bern,,,\n", ["Ann", "Bob", "Cy"]),
        ("\u{feff}\"name\",id\nAnn,1\n\u{feff}\"name\",id\nBob,2\nname,id\nCy,3\n", ["Ann", "Bob", "Cy"]),
    ] {
        folder
            .session
            .expect(&format!("SELECT name FROM {}", folder.save(&format!("{}.csv", content.len()), content)), &names);
    }
    folder.rows("quote.csv", "id,name\n2,\"Al\n3,Cy\n4,\"Di\n5,Ed\n");
    assert!(folder.warnings().contains("Is a quote missing?"));
    folder.save("both/a.csv", "id;size\n1;2\n");
    folder.save("both/b.csv", "id,size\n2,\"1,234\"\n");
    folder.session.expect(&format!("SELECT size FROM {}", folder.quoted("both")), &["1,234", "2"]);
}

#[test]
fn guesses_come_with_a_warning() {
    let folder = Folder::new();
    for (content, first_row, warning) in [
        ("Export\n\nid,name\n1,Wolf\n", "1 Wolf", "line 3 was taken as the header"),
        ("id,name,name\n1,a,b\n", "1 a b", "named name_2"),
        ("id,name,town\n1,NA,\n2,WOLF,ULM\n", "1 NA -", "NA in name was kept"),
        ("id;size\n1;1.234\n", "1 1.234", "size was kept as text"),
        ("id,name,town\n1,Wolf\n2,Roth,Ulm\n3", "1 Wolf -", "line 2 has 2 of the header's 3 values, and 2 rows"),
        ("id,name,town\n1,Wolf,Ulm\n2,Roth\n", "1 Wolf Ulm", "line 3 has 2 of"),
        ("Acme Ltd\nBorg Inc\nCato Plc\n", "Borg Inc", "line 1 was taken as the header, though"),
    ] {
        assert_eq!(folder.rows(&format!("{}.csv", content.len()), content)[0], first_row);
        assert!(folder.warnings().contains(warning), "{content:?}");
    }
    assert_eq!(folder.rows("total.csv", "id,n\n1,1\n2,1\n3,1\n4,1\nTotal,4\n").len(), 5);
    assert!(folder.warnings().contains("id was read as text, because line 6"));
    folder.rows("clean.csv", "id,name\n1,Wolf");
    folder.rows("titled.csv", "Surname,Town\nWolf,Gera\n");
    folder.rows("plain.csv", "nachbar,ort\nWolf,Gera\n");
    assert_eq!(folder.warnings(), "");
}

#[test]
fn every_format_compression_folder_and_glob_reads_the_same() {
    let folder = Folder::new();
    let session = &folder.session;
    session.rows("CREATE TABLE t AS VALUES (1, 'Müller', '01067'), (2, NULL, '10115')");
    let expected = ["1 Müller 01067", "2 - 10115"];
    for (name, options) in [
        ("t.parquet", ""),
        ("t.arrow", ""),
        ("t.json", ""),
        ("t.jsonl.gz", "STORED AS JSON OPTIONS (compression gzip)"),
        ("t.csv.zst", "STORED AS CSV OPTIONS (compression zstd)"),
        ("t.tsv.bz2", "STORED AS CSV OPTIONS (compression bzip2, delimiter '\t')"),
        ("t.csv.xz", "STORED AS CSV OPTIONS (compression xz)"),
        ("parts/", "STORED AS PARQUET PARTITIONED BY (column3)"),
    ] {
        session.rows(&format!("COPY t TO {} {options}", folder.quoted(name)));
        session.expect(&format!("SELECT column1, column2, column3 FROM {}", folder.quoted(name)), &expected);
    }
    folder.save("years/a.csv", "id,name,zip\n1,Müller,01067\n");
    folder.save("years/b.csv", "ZIP;ID;NAME\n10115;2;\n");
    folder.save("years/_SUCCESS", "");
    for path in ["years", "years/", "years/*.csv", "y*/?.csv"] {
        session.expect(&format!("SELECT * FROM {}", folder.quoted(path)), &expected);
    }
    assert_eq!(
        folder.rows("array.json", r#"[{"id": 12345678901234567890123}, {"id": 7}]"#),
        ["12345678901234567890123", "7"]
    );

    let book = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/book.xlsx");
    session
        .expect(&format!("SELECT * FROM '{}'", book.display()), &["1 Müller 01067 1970-03-02", "2 - 10115 1985-12-31"]);
    assert!(folder.warnings().contains("and not Deaths"));
    session.expect(&format!("SELECT * FROM '{}#deaths'", book.display()), &["7 Wolf"]);
}

#[test]
fn broken_files_are_refused_with_their_name_and_the_cause() {
    let folder = Folder::new();
    let session = &folder.session;
    session.rows(&format!("COPY (SELECT * FROM range(9999)) TO {}", folder.quoted("whole.parquet")));
    session.rows(&format!(
        "COPY (SELECT * FROM range(9999)) TO {} STORED AS CSV OPTIONS (compression gzip)",
        folder.quoted("whole.csv.gz")
    ));
    let whole = |name: &str| std::fs::read(folder.folder.path().join(name)).unwrap();
    for (name, content, cause) in [
        ("cut.parquet", whole("whole.parquet")[..2000].to_vec(), "cut off"),
        ("cut.csv.gz", whole("whole.csv.gz")[..2000].to_vec(), "cannot read"),
        ("packed.csv", whole("whole.csv.gz"), "not text"),
        ("empty.csv", Vec::new(), "empty"),
        ("cut.csv", b"id,name,town\n1,Wolf,Ulm\n2,Ro".to_vec(), "cut off: the last line 3 has 2"),
        ("other.csv", b"id,name,town\n1 Wolf Ulm\n2 Roth Hof\n".to_vec(), "another delimiter"),
        ("names.csv", b"Wolf,Ann,Gera\nRoth,Ida,Hof\nLang,Eva,Gera\n".to_vec(), "Add a header row"),
        ("seen.csv", b"Wolf,2020-01-02 10:30\nRoth,2020-01-03 11:00\n".to_vec(), "Add a header row"),
        ("long.csv", b"id,name\n1,Wolf\n2,Roth,Ann\n3,Lang\n".to_vec(), "line 3 has 3 values"),
        ("open.csv", b"id,name\n1,\"Wolf\n2,Roth\n".to_vec(), "never closed"),
        ("bare.csv", b"1,Wolf\n2,Roth\n".to_vec(), "header"),
        ("mixed.csv", b"id,name\n1,M\xc3\xbcller\n2,M\xfcller\n".to_vec(), "mixes encodings"),
        ("cut.jsonl", b"{\"id\": 1}\n{\"id\"".to_vec(), "not valid JSON"),
        ("text.xlsx", b"id,name\n".to_vec(), "no xlsx workbook"),
        ("old.xls", b"x".to_vec(), "known format"),
    ] {
        session.refuses(&format!("SELECT * FROM {}", folder.save(name, content)), &[name, cause]);
    }
    folder.save("mixed/a.csv", "id,name\n1,Wolf\n");
    folder.save("mixed/b.csv", "id,town\n1,Ulm\n");
    session.refuses(&format!("SELECT * FROM {}", folder.quoted("mixed")), &["b.csv", "not those of the first file"]);
}

#[test]
fn the_sides_may_differ_in_names_and_types() {
    let folder = Folder::new();
    let session = &folder.session;
    session.rows("CREATE TABLE b (id INT, birth_date DATE, zip INT) AS VALUES (1, '1970-03-02', 7), (2, '1970-03-13', 8), (3, '1980-01-01', 9)");
    let link = |a: &str| {
        format!(
            "SELECT a_id, b_id, weight FROM PRL_LINK({a}, b, compare => [exact(birth_date, m => 0.9), exact(zip, m => 0.9)], lower => 1, upper => 2)"
        )
    };
    let expected = session.sorted_rows(&link("(SELECT * FROM b WHERE id < 3)"));
    for (index, dates) in [
        ["02.03.1970", "13.03.1970"],
        ["19700302", "19700313"],
        ["3/2/1970", "3/13/1970"],
        ["1970-03-02 00:00:00", "1970-03-13T00:00:00"],
    ]
    .iter()
    .enumerate()
    {
        let file = folder
            .save(&format!("{index}.csv"), format!("ZIP,Birth Date,ID\n7.0,{},1\n8.0,{},2\n", dates[0], dates[1]));
        assert_eq!(session.sorted_rows(&link(&file)), expected, "{dates:?}");
    }
    session
        .refuses(&link(&folder.save("unsure.csv", "id,birth_date,zip\n1,03/02/1970,7\n")), &["birth_date", "to_date"]);
}

#[test]
fn a_view_sees_a_file_as_it_is_now() {
    let folder = Folder::new();
    folder.session.rows(&format!("CREATE VIEW v AS SELECT * FROM {}", folder.save("t.csv", "id,name\n1,Wolf\n")));
    folder.save("t.csv", "id,name\n1,Wolf\n2,Roth\n");
    folder.session.expect("SELECT count(*) FROM v", &["2"]);
    folder.save("t.csv", "name,id\nWolf,1\n");
    folder.session.refuses("SELECT * FROM v", &["columns", "changed"]);
}

#[test]
fn a_file_that_is_replaced_by_one_of_its_size_and_time_is_read_anew() {
    let folder = Folder::new();
    let (session, path) = (&folder.session, |name: &str| folder.folder.path().join(name));
    for ending in ["csv", "parquet", "arrow", "json"] {
        let [kept, new] = ["kept", "new"].map(|name| format!("{name}.{ending}"));
        for (query, expected) in [("SELECT 100 AS a, 300 AS b", "100"), ("SELECT 400 AS b, 200 AS a", "200")] {
            session.rows(&format!("COPY ({query}) TO {}", folder.quoted(&new)));
            std::fs::copy(path(&new), path(&kept)).unwrap();
            let file = std::fs::File::options().write(true).open(path(&kept)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30)).unwrap();
            session.expect(&format!("SELECT max(a) FROM {}", folder.quoted(&kept)), &[expected]);
        }
    }
}

#[test]
fn rows_of_any_length_keep_their_delimiter() {
    let folder = Folder::new();
    let row = |len: usize| Vec::from_iter((0..len).map(|cell| format!("v{cell}"))).join(";") + "\n";
    let header = Vec::from_iter((0..30).map(|column| format!("vote_{column}"))).join(";");
    let file = folder.save("votes.csv", format!("{header}\n{}", (2..=30).map(row).collect::<String>()));
    folder.session.expect(&format!("SELECT count(vote_1), count(vote_29) FROM {file}"), &["29 1"]);
}

#[test]
fn quotes_within_a_cell_stay_text() {
    let folder = Folder::new();
    let content = "id,name\n1, \"Big\" Joe\n2,5\" nail\n3,\"a, \"\"b\"\",\"\n";
    assert_eq!(folder.rows("quotes.csv", content), ["1  \"Big\" Joe", "2 5\" nail", "3 a, \"b\","]);
}

#[test]
fn times_agree_in_any_spelling() {
    let folder = Folder::new();
    let link = |index: usize, [left, right]: [&str; 2]| {
        let [a, b] = [("a", left), ("b", right)]
            .map(|(side, values)| folder.save(&format!("{side}{index}.csv"), format!("id;seen\n{values}\n")));
        let sql =
            format!("SELECT a_id, b_id FROM PRL_LINK({a}, {b}, compare => [exact(seen, m => 0.9)], min_weight => 0)");
        folder.session.expect(&sql, &["1 1", "2 2"]);
    };
    link(0, ["1;3/14/1970 12:00:00 AM\n2;3/2/1970 12:00:00 AM", "1;1970-03-14\n2;1970-03-02"]);
    link(1, ["1;3/14/1970 1:30 PM\n2;3/14/1970 1:30 AM", "1;14.03.1970 13:30:00\n2;14.03.1970 01:30:00"]);
    link(2, ["1;1970-03-14 10:30\n2;1970-03-14", "1;1970-03-14T10:30:00\n2;1970-03-14T00:00:00"]);
    link(3, ["1;10:30\n2;9:05 PM", "1;10:30:00\n2;21:05:00"]);
}

/// Writes one column `x` with Parquet's own writer, as programs other than Arrow do.
fn parquet_of<T: parquet::data_type::DataType>(physical_type: &str, values: &[T::T]) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type(&format!("message m {{ required {physical_type} x; }}"));
    let writer =
        parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), Default::default());
    let mut writer = writer.unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_from_hive_and_spark_keeps_its_values() {
    use parquet::data_type::{ByteArrayType, Int96, Int96Type};
    let folder = Folder::new();
    let names = folder.save("names.parquet", parquet_of::<ByteArrayType>("binary", &["Müller".into(), "Wolf".into()]));
    folder.session.expect(&format!("SELECT x FROM {names} WHERE x < 'N'"), &["Müller"]);
    let hashes =
        folder.save("hashes.parquet", parquet_of::<ByteArrayType>("binary", &["ab".into(), vec![0xff].into()]));
    folder.session.expect(&format!("SELECT x FROM {hashes}"), &["6162", "ff"]);

    let days = [2_323_711, 5_373_484].map(|julian_day| Int96::from(vec![0, 0, julian_day]));
    let days = folder.save("days.parquet", parquet_of::<Int96Type>("int96", &days));
    folder.session.expect(&format!("SELECT CAST(x AS DATE) FROM {days}"), &["1650-01-01", "9999-12-31"]);
}

#[test]
fn a_file_that_changes_while_it_is_read_is_an_error() {
    let folder = Folder::new();
    let (session, rows) = (&folder.session, (0..200_000).map(|row| format!("{row},a\n")).collect::<String>());
    type Change = fn(&Path) -> std::io::Result<()>;
    let changes: [(&str, Change); 2] =
        [("changed", |path| std::fs::write(path, "id,x\n1,a\n")), ("removed", |path| std::fs::remove_file(path))];
    for (cause, change) in changes {
        let sql = format!("SELECT * FROM {}", folder.save("t.csv", format!("id,x\n{rows}")));
        let error = session.runtime.block_on(async {
            let mut batches = session.context.sql(&sql).await.unwrap().execute_stream().await.unwrap();
            batches.try_next().await.unwrap();
            change(&folder.folder.path().join("t.csv")).unwrap();
            batches.try_collect::<Vec<_>>().await.unwrap_err().to_string()
        });
        assert!(error.contains("t.csv") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_splink_model_sees_dates_as_the_file_spells_them() {
    let folder = Folder::new();
    let model = serde_json::json!({
        "blocking_rules_to_generate_predictions": ["substr(l.born, -4) = substr(r.born, -4)"],
        "comparisons": [{"comparison_levels": [
            {"sql_condition": "try_strptime(born_l, '%d/%m/%Y') IS NULL OR try_strptime(born_r, '%d/%m/%Y') IS NULL", "is_null_level": true},
            {"sql_condition": "substr(born_l, 1, 2) = substr(born_r, 1, 2)"},
            {"sql_condition": "ELSE"}]}]});
    let model = folder.save("model.json", model.to_string());
    // With an impossible date, the reader leaves the column as text in its own spelling.
    for (name, last) in [("dates.csv", "30/04/1980"), ("texts.csv", "31/04/1980")] {
        let file =
            folder.save(name, format!("id,born\n1,22/03/1970\n2,22/04/1970\n3,23/03/1970\n4,22/03/1971\n5,{last}\n"));
        folder
            .session
            .expect(&format!("SELECT a_id, b_id FROM PRL_DEDUPE({file}, model => {model}, min_weight => 1)"), &["1 2"]);
    }
}
