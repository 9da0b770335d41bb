//! Files as people save them.

use std::path::Path;

use fastrand::Rng;

use crate::random_inputs::pick;
use crate::support::Session;

struct Folder {
    folder: tempfile::TempDir,
    session: Session,
}

impl Folder {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), session: Session::new() }
    }

    fn quoted(&self, name: &str) -> String {
        format!("'{}/{name}'", self.folder.path().display())
    }

    fn save(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self.quoted(name)
    }

    fn rows(&self, name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
        self.session.rows(&format!("SELECT * FROM {}", self.save(name, content)))
    }

    fn types(&self, file: &str) -> String {
        let frame = self.session.runtime.block_on(self.session.context.sql(&format!("SELECT * FROM {file}"))).unwrap();
        frame.schema().fields().iter().map(|field| format!("{}:{} ", field.name(), field.data_type())).collect()
    }

    fn warnings(&self) -> String {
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
        let quotes_all = random.bool();
        let cell = |text: &str| match quotes_all || text.contains(['"', '\n']) || text.contains(delimiter) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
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
    ] {
        assert_eq!(folder.rows(&format!("{}.csv", content.len()), content)[0], first_row);
        assert!(folder.warnings().contains(warning), "{content:?}");
    }
    assert_eq!(folder.rows("total.csv", "id,n\n1,1\n2,1\n3,1\n4,1\nTotal,4\n").len(), 5);
    assert!(folder.warnings().contains("id was read as text, because line 6"));
    folder.rows("clean.csv", "id,name\n1,Wolf\n");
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
        ("short.csv", b"id,name,town\n1,Wolf,Ulm\n2,Roth\n3,Lang,Hof\n".to_vec(), "line 3 has 2 values"),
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
