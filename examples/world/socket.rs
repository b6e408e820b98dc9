//! Whole messages over TCP, which never makes the game wait. Each has two bytes of length in front.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

pub struct Socket {
    stream: TcpStream,
    /// Keystage's `window` keeps this short.
    unsent: Vec<u8>,
    unread: Vec<u8>,
    pub is_open: bool,
}

impl Socket {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, unsent: Vec::new(), unread: Vec::new(), is_open: true })
    }

    pub fn send(&mut self, message: &[u8]) {
        let len = u16::try_from(message.len()).expect("no message of Keystage's is longer");
        self.unsent.extend(len.to_le_bytes());
        self.unsent.extend(message);
    }

    /// Writes what the network will take, and gives the messages that have come.
    pub fn exchange(&mut self) -> Vec<Vec<u8>> {
        match self.stream.write(&self.unsent) {
            Ok(written) => drop(self.unsent.drain(..written)),
            Err(why) => self.is_open &= why.kind() == ErrorKind::WouldBlock,
        }
        let read = self.stream.read_to_end(&mut self.unread);
        self.is_open &= read.is_err_and(|why| why.kind() == ErrorKind::WouldBlock);
        std::iter::from_fn(|| self.next_message()).collect()
    }

    fn next_message(&mut self) -> Option<Vec<u8>> {
        let end = 2 + usize::from(u16::from_le_bytes(*self.unread.first_chunk()?));
        (self.unread.len() >= end).then(|| self.unread.drain(..end).skip(2).collect())
    }
}
