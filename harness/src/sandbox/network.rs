//! The sandbox's network: one loopback device, which also has an address that looks like another machine's.
#![allow(unsafe_code)]

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;

use rustix::net::{AddressFamily, SocketType};

use super::linux::checked;
use super::{GIT_HOST, OUTSIDE_HOST};

/// An agent's proxy refuses reserved addresses and the machine's own, even for a name that its user allows.
/// A loopback device answers for its whole network, and lists only its one address.
const OUTSIDE: Ipv4Addr = Ipv4Addr::new(93, 184, 215, 14);
const OWN: Ipv4Addr = Ipv4Addr::new(93, 184, 215, 1);

/// For the model, the evidence and the remote.
pub const LISTENERS: [(Ipv4Addr, u16); 3] =
    [(Ipv4Addr::UNSPECIFIED, OUTSIDE_HOST.1), (Ipv4Addr::LOCALHOST, 7402), (OUTSIDE, GIT_HOST.1)];

pub fn bring_up() -> io::Result<()> {
    set("lo", libc::SIOCSIFFLAGS, |request| request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _)?;
    // In an address of this family, the port's two bytes come first.
    let mut address = libc::sockaddr { sa_family: libc::AF_INET as _, sa_data: [0; 14] };
    address.sa_data[2..6].copy_from_slice(&OWN.octets().map(|byte| byte as _));
    set("lo:outside", libc::SIOCSIFADDR, |request| request.ifr_ifru.ifru_addr = address)
}

fn set(device: &str, setting: libc::c_ulong, fill: impl Fn(&mut libc::ifreq)) -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes are a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name.iter_mut().zip(device.bytes()).for_each(|(to, byte)| *to = byte as _);
    fill(&mut request);
    // SAFETY: each of these settings reads one `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), setting as _, &request) }.into()).map(drop)
}

pub fn hosts_file(git_hosts: &[String]) -> String {
    let names = [OUTSIDE_HOST.0, GIT_HOST.0].into_iter().chain(git_hosts.iter().map(String::as_str));
    let outside: String = names.map(|name| format!("{OUTSIDE} {name}\n")).collect();
    format!("127.0.0.1 localhost hookproof\n::1 localhost\n{outside}")
}
