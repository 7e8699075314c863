//! The protocol over a WebSocket on this machine.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Message, WebSocket};

use crate::DevTools;
use crate::client::MAX_MESSAGE_BYTES;

/// A browser that has stopped reading must not hold its client for ever.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// The writing half. Dropping it also ends the thread that reads.
struct Writer(WebSocket<TcpStream>);

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.0.get_ref().shutdown(Shutdown::Both);
    }
}

impl DevTools {
    /// Opens the WebSocket at `path`, and keeps only the events that `is_wanted` names.
    ///
    /// A browser that asks its user first holds the handshake until they answer, so this may block
    /// for any length of time. No `Origin` is sent, since browsers refuse any that they get.
    pub fn over_socket(
        stream: TcpStream,
        path: &str,
        is_wanted: fn(&str) -> bool,
    ) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
        let (url, other_half) =
            (format!("ws://{}{path}", stream.peer_addr()?), stream.try_clone()?);
        let limit = Some(MAX_MESSAGE_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let (mut reader, _) = tungstenite::client::client_with_config(url, stream, Some(config))
            .map_err(|error| io::Error::other(error.to_string()))?;
        let mut writer = Writer(WebSocket::from_raw_socket(other_half, Role::Client, None));
        Self::new(
            move |text| {
                // Named whole, so that the closure owns the writer and not only its socket.
                let writer = &mut writer;
                writer.0.send(Message::text(text)).map_err(io::Error::other)
            },
            move || Some(reader.read().ok()?.into_data().into()),
            is_wanted,
        )
    }
}
