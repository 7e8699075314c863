//! Calls to the app over D-Bus.

use std::ops::Range;
use std::time::Duration;

use atspi_common::{State, StateSet};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use probridge_chat_ui::{App, Result, unresponsive};
use probridge_core::driver::DriverError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::connection::Builder;
use zbus::zvariant::{DynamicType, OwnedObjectPath, OwnedValue, Type};
use zbus::{Connection, block_on};

use crate::wait::wait_for;

pub(crate) const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const ROOT: &str = "/org/a11y/atspi/accessible/root";
const NULL: &str = "/org/a11y/atspi/null";
const TIMEOUT: Duration = Duration::from_secs(5);
/// Enough to overlap the round trips, and few enough that no call times out in the queue.
const MAX_CONCURRENT_CALLS: usize = 32;

/// A node of the tree: its application's name on the bus, and its path there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize, Type)]
#[zvariant(crate = "zbus::zvariant")]
pub struct Element(String, OwnedObjectPath);

impl Element {
    fn at(name: &str, path: &'static str) -> Self {
        Self(name.into(), zbus::zvariant::ObjectPath::from_static_str_unchecked(path).into())
    }
}

/// A connection on which one application answers.
pub(crate) struct Bus {
    connection: Connection,
    root: Element,
    pub pid: u32,
}

impl Bus {
    pub fn find(app: &App) -> Result<Option<Self>> {
        let missing = |error| DriverError::AppMissing { detail: format!("AT-SPI: {error}") };
        block_on(Self::search(app)).map_err(missing)
    }

    async fn search(app: &App) -> zbus::Result<Option<Self>> {
        let address = match std::env::var("AT_SPI_BUS_ADDRESS") {
            Ok(address) => address,
            Err(_) => {
                let session = Builder::session()?.method_timeout(TIMEOUT).build().await?;
                let launcher = Element::at("org.a11y.Bus", "/org/a11y/bus");
                call(&session, &launcher, "org.a11y.Bus", "GetAddress", &()).await?
            }
        };
        let shared = Builder::address(address.as_str())?.method_timeout(TIMEOUT).build().await?;
        let registry = Element::at("org.a11y.atspi.Registry", ROOT);
        let daemon = Element::at("org.freedesktop.DBus", "/org/freedesktop/DBus");

        let roots: Vec<Element> = call(&shared, &registry, ACCESSIBLE, "GetChildren", &()).await?;
        for root in roots {
            // Skips an application that has hung or just quit.
            let owner = call(&shared, &daemon, &daemon.0, "GetConnectionUnixProcessID", &root.0);
            let Ok(pid) = owner.await else { continue };
            let mut bus = Self { connection: shared.clone(), root, pid };
            let is_wanted = match app.pid {
                Some(wanted) => pid == wanted,
                None => {
                    bus.property(&bus.root, "Name").await.is_ok_and(|it: String| it == app.name)
                }
            };
            if is_wanted {
                // A direct connection bypasses the bus daemon, which makes every call faster.
                let method = "GetApplicationBusAddress";
                let direct: String =
                    bus.call(&bus.root, "org.a11y.atspi.Application", method, &()).await?;
                if !direct.is_empty() {
                    let builder = Builder::address(direct.as_str())?.p2p();
                    bus.connection = builder.method_timeout(TIMEOUT).build().await?;
                }
                return Ok(Some(bus));
            }
        }
        Ok(None)
    }

    pub fn is_alive(&self) -> bool {
        block_on(self.states(&self.root)).is_ok()
    }

    pub async fn call<R: DeserializeOwned + Type>(
        &self,
        element: &Element,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> zbus::Result<R> {
        call(&self.connection, element, interface, method, arguments).await
    }

    pub async fn property<R>(&self, element: &Element, name: &str) -> zbus::Result<R>
    where
        R: TryFrom<OwnedValue, Error = zbus::zvariant::Error>,
    {
        let value: OwnedValue = self.call(element, PROPERTIES, "Get", &(ACCESSIBLE, name)).await?;
        Ok(value.try_into()?)
    }

    pub async fn states(&self, element: &Element) -> zbus::Result<StateSet> {
        // Read as raw bits, so that an unknown state is ignored instead of failing to parse.
        let halves: Vec<u32> = self.call(element, ACCESSIBLE, "GetState", &()).await?;
        let bits = halves.iter().take(2).rev().fold(0, |bits, half| bits << 32 | u64::from(*half));
        let known = (0..64).filter_map(|bit| StateSet::from_bits(bits & (1 << bit)).ok());
        Ok(known.fold(StateSet::empty(), |all, one| all | one))
    }

    pub async fn children(
        &self,
        parent: &Element,
        range: Range<usize>,
    ) -> zbus::Result<Vec<Element>> {
        let child = |index: usize| async move {
            let index = i32::try_from(index).unwrap_or(i32::MAX);
            self.call::<Element>(parent, ACCESSIBLE, "GetChildAtIndex", &index).await
        };
        let mut children: Vec<_> =
            stream::iter(range).map(child).buffered(MAX_CONCURRENT_CALLS).try_collect().await?;
        children.retain(|child| child.1.as_str() != NULL);
        Ok(children)
    }

    pub fn windows(&self) -> Result<Vec<Element>> {
        let showing = async {
            let all: Vec<Element> = self.call(&self.root, ACCESSIBLE, "GetChildren", &()).await?;
            let states = try_join_all(all.iter().map(|window| self.states(window))).await?;
            let pairs = all.into_iter().zip(states);
            zbus::Result::Ok(
                pairs.filter(|it| it.1.contains(State::Showing)).map(|it| it.0).collect(),
            )
        };
        block_on(showing).map_err(|error| unresponsive("list its windows", error))
    }

    pub fn press(&self, element: &Element) -> Result<()> {
        let done = block_on(self.call(element, "org.a11y.atspi.Action", "DoAction", &0));
        require_success("take a press", done)
    }

    pub fn focus(&self, element: &Element) -> Result<()> {
        let done = block_on(self.call(element, "org.a11y.atspi.Component", "GrabFocus", &()));
        require_success("move its focus", done)?;
        // Keys go through X11, and could arrive before the focus has moved.
        wait_for("move its focus", || Ok(self.has_focus(element)?.then_some(())))
    }

    pub fn has_focus(&self, element: &Element) -> Result<bool> {
        let states = block_on(self.states(element)).map_err(|it| unresponsive("answer", it))?;
        Ok(states.contains(State::Focused))
    }
}

async fn call<R: DeserializeOwned + Type>(
    connection: &Connection,
    Element(name, path): &Element,
    interface: &str,
    method: &str,
    arguments: &(impl Serialize + DynamicType),
) -> zbus::Result<R> {
    let reply =
        connection.call_method(Some(name.as_str()), path, Some(interface), method, arguments);
    reply.await?.body().deserialize()
}

fn require_success(action: &str, answer: zbus::Result<bool>) -> Result<()> {
    match answer {
        Ok(true) => Ok(()),
        Ok(false) => Err(unresponsive(action, "it refused")),
        Err(error) => Err(unresponsive(action, error)),
    }
}

/// The error for an element that still answers but has left the page.
pub(crate) fn defunct_error() -> zbus::Error {
    zbus::Error::InterfaceNotFound
}

/// Runs calls about many elements at once. An element that is gone gives `None`.
pub(crate) fn call_each<R>(
    calls: impl Iterator<Item = impl Future<Output = zbus::Result<R>>>,
) -> Result<Vec<Option<R>>> {
    let answers = stream::iter(calls).buffered(MAX_CONCURRENT_CALLS).map(|answer| match answer {
        Ok(answer) => Ok(Some(answer)),
        Err(error) if error == defunct_error() => Ok(None),
        Err(zbus::Error::MethodError(name, ..))
            if !name.ends_with(".ServiceUnknown") && !name.ends_with(".NoReply") =>
        {
            Ok(None)
        }
        Err(error) => Err(unresponsive("answer", error)),
    });
    block_on(answers.try_collect())
}
