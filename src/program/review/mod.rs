//! `linkage review`: a page on which its own user answers pairs, while the model learns in the background.

mod answers;
mod desk;
mod effect;
mod learning;
mod page;
mod question;
mod server;
mod session;
mod subject;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use datafusion::prelude::SessionConfig;
use linkage_engine::link::model::sql::literal;
use parking_lot::Mutex;
use tokio::net::TcpListener;

use self::answers::Answers;
use self::desk::Desk;
use self::learning::Learner;
use self::session::Session;
use self::subject::Subject;
use crate::program::context::base_context;
use crate::program::failure::Failure;
use crate::program::memory_limit::parse_memory;
use crate::program::script::read_script;
use crate::secret::random_secret;

#[derive(Args)]
pub struct ReviewArgs {
    /// The file to deduplicate, or the left one of two to link
    #[arg(required_unless_present = "call")]
    a: Option<String>,
    /// The right file
    b: Option<String>,
    /// The CSV file that keeps the answers. If it exists, the review goes on from there
    #[arg(long, value_name = "FILE")]
    decisions: String,
    /// Instead of files, a call of PRL_QUESTIONS, or a matching call whose doubtful pairs are reviewed
    #[arg(long, value_name = "SQL", conflicts_with = "a")]
    call: Option<String>,
    /// A script to run first, such as one that creates the call's views. It can be repeated
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Who decides. Without it, the name of the user
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Without it, a free one is taken
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// The most memory that queries may hold, such as 4g
    #[arg(short, long, value_name = "SIZE", value_parser = parse_memory)]
    memory_limit: Option<usize>,
}

pub async fn run(args: &ReviewArgs) -> Result<(), Failure> {
    let paths = Vec::from_iter(args.a.iter().chain(&args.b).map(|path| literal(path)));
    let subject = Subject::of(&args.call.clone().unwrap_or_else(|| format!("PRL_QUESTIONS({})", paths.join(", "))))?;
    let learner = Learner { session: Session::new(base_context(SessionConfig::new(), args.memory_limit)?)?, subject };
    for path in &args.file {
        learner.session.run_script(&read_script(path)?).await?;
    }
    let key_names = learner.key_names().await?;
    let user = || ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let by = args.by.clone().or_else(user).unwrap_or_else(|| "unknown".to_owned());
    let answers = Answers::open(&args.decisions, &key_names, by, &learner.session).await?;
    let final_sql = learner.subject.final_sql(&args.decisions, &key_names);
    let desk = Arc::new(Mutex::new(Desk::new(answers, learner.subject.task(), final_sql.clone())));

    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let socket = socket.map_err(|error| Failure::other(format!("cannot listen on port {}: {error}", args.port)))?;
    let token = random_secret()?;
    eprintln!("Open http://{}/{token}", socket.local_addr()?);
    eprintln!("Each answer is saved at once, and Ctrl-C ends the review. To use the answers, run:\n{final_sql}");
    tokio::try_join!(server::serve(socket, token, Arc::clone(&desk)), learner.follow(&desk, &key_names)).map(drop)
}
