//! Serves the page to the one user who has its address.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Form, Path, Request, State};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use parking_lot::Mutex;
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::answers::UNSURE;
use super::desk::Desk;
use super::page;
use crate::program::failure::Failure;

/// The page loads nothing but its own script, and no other page can frame it or learn its address.
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

#[derive(Clone)]
struct Site {
    token: Arc<str>,
    desk: Arc<Mutex<Desk>>,
}

#[derive(Deserialize)]
struct Token {
    token: String,
}

#[derive(Deserialize)]
struct Press {
    step: u64,
    button: Button,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Button {
    Yes,
    No,
    Unsure,
    Undo,
}

pub async fn serve(socket: TcpListener, token: String, desk: Arc<Mutex<Desk>>) -> Result<(), Failure> {
    let site = Site { token: token.into(), desk };
    let script = ([(header::CONTENT_TYPE, "text/javascript")], include_str!("keys.js"));
    let routes = Router::new()
        .route("/{token}", get(pair).post(press))
        .route("/{token}/end", get(end))
        .route("/{token}/keys.js", get(script))
        .route_layer(middleware::from_fn_with_state(site.clone(), guard))
        .with_state(site);
    Ok(axum::serve(socket, routes).await?)
}

async fn guard(State(site): State<Site>, Path(given): Path<Token>, request: Request, next: Next) -> Response {
    if !bool::from(given.token.as_bytes().ct_eq(site.token.as_bytes())) {
        return (StatusCode::NOT_FOUND, "Open the address that linkage review has printed.").into_response();
    }
    if !is_own_origin(request.method(), request.headers()) {
        return (StatusCode::FORBIDDEN, "Only the review's own page may ask this.").into_response();
    }
    (HEADERS, next.run(request).await).into_response()
}

/// Another site can make its own name point to this machine, and can post a form to any address. The port is left open,
/// because a tunnel may change it.
fn is_own_origin(method: &Method, headers: &HeaderMap) -> bool {
    let [host, origin] = [header::HOST, header::ORIGIN].map(|name| headers.get(name).and_then(|own| own.to_str().ok()));
    let is_local =
        host.and_then(|host| host.split(':').next()).is_some_and(|name| ["127.0.0.1", "localhost"].contains(&name));
    is_local && origin.map_or(method == Method::GET, |origin| origin.strip_prefix("http://") == host)
}

async fn pair(State(site): State<Site>) -> Html<String> {
    let mut desk = site.desk.lock();
    desk.show_next();
    Html(page::pair(&desk, &site.token).into_string())
}

async fn end(State(site): State<Site>) -> Html<String> {
    Html(page::end(&site.desk.lock(), &site.token).into_string())
}

async fn press(State(site): State<Site>, Form(press): Form<Press>) -> Redirect {
    let mut desk = site.desk.lock();
    if press.step == *desk.step.borrow() {
        match press.button {
            Button::Yes => desk.answer("yes"),
            Button::No => desk.answer("no"),
            Button::Unsure => desk.answer(UNSURE),
            Button::Undo => desk.undo(),
        }
    }
    Redirect::to(&format!("/{}", site.token))
}
