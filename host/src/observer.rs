//! Watches a transaction through the host's trace hook, and leaves its metering as it was.
//!
//! The hook shows arguments only as `Debug` text, in which an object is a handle. Objects never
//! change, so all are converted once the contract has finished, and what that cost is taken off.

use crate::{encode, error_name, Report, Xdr};
use pyo3::prelude::*;
use soroban_env_host::xdr::ScVal;
use soroban_env_host::{Env, Host, HostError, Object, Tag, TraceEvent, TraceHook, TryFromVal};
use std::{cell::RefCell, rc::Rc};

/// A host function's name and arguments; or `enter` and the contract; or `leave` and any error.
pub type Event = (&'static str, Vec<Argument>);

#[derive(Clone, IntoPyObject)]
pub enum Argument {
    Text(String),
    Object(Xdr),
}

#[derive(Default)]
struct Seen {
    events: Vec<Event>,
    depth: usize,
    own_instructions: u64,
    peak_memory: Option<u64>,
}

pub struct Observer {
    functions: Vec<String>,
    grants_auth: bool,
    seen: RefCell<Seen>,
}

impl Observer {
    pub fn new(functions: Vec<String>, grants_auth: bool) -> Rc<Self> {
        Rc::new(Self { functions, grants_auth, seen: Default::default() })
    }

    pub fn hook(self: &Rc<Self>) -> Option<TraceHook> {
        let observer = self.clone();
        let hook: TraceHook = Rc::new(move |host, event| observer.on(host, event));
        (self.grants_auth || !self.functions.is_empty()).then_some(hook)
    }

    pub fn finish(&self, report: &mut Report) {
        let seen = self.seen.take();
        report.operations = seen.events;
        report.instructions -= seen.own_instructions;
        report.memory = seen.peak_memory.unwrap_or(report.memory);
    }

    fn on(&self, host: &Host, event: TraceEvent) -> Result<(), HostError> {
        match event {
            TraceEvent::EnvCall(name, arguments) if self.functions.iter().any(|f| f == name) => {
                let arguments = arguments.iter().map(|each| Argument::Text(format!("{each:?}")));
                self.seen.borrow_mut().events.push((name, arguments.collect()));
            }
            TraceEvent::PushCtx(..) => self.enter(host)?,
            TraceEvent::PopCtx(.., result) => {
                let mut seen = self.seen.borrow_mut();
                seen.depth -= 1;
                if seen.depth > 0 {
                    let error = result.err().map(|error| Argument::Text(error_name(error)));
                    seen.events.push(("leave", error.into_iter().collect()));
                }
            }
            TraceEvent::End => self.convert_objects(host)?,
            _ => (),
        }
        Ok(())
    }

    /// The outermost frame is the transaction's, and every other is a contract's.
    fn enter(&self, host: &Host) -> Result<(), HostError> {
        self.seen.borrow_mut().depth += 1;
        if self.seen.borrow().depth > 1 {
            let contract = self.unmetered(host, || host.get_current_contract_address())?;
            let contract = Argument::Text(format!("{:?}", contract.to_val()));
            self.seen.borrow_mut().events.push(("enter", vec![contract]));
        } else if self.grants_auth {
            host.switch_to_recording_auth(false)?;
        }
        Ok(())
    }

    fn convert_objects(&self, host: &Host) -> Result<(), HostError> {
        let peak_memory = host.budget_cloned().get_mem_bytes_consumed()?;
        let mut events = std::mem::take(&mut self.seen.borrow_mut().events);
        self.unmetered(host, || {
            for argument in events.iter_mut().flat_map(|(_, arguments)| arguments) {
                let Argument::Text(text) = argument else { continue };
                // One that the host refused to store, such as a value nested too deep, stays text.
                let value = object(text).map(|each| ScVal::try_from_val(host, &each.to_val()));
                if let Some(Ok(value)) = value {
                    *argument = Argument::Object(encode(&value));
                }
            }
            Ok(())
        })?;
        let mut seen = self.seen.borrow_mut();
        (seen.events, seen.peak_memory) = (events, Some(peak_memory));
        Ok(())
    }

    fn unmetered<T>(
        &self,
        host: &Host,
        work: impl FnOnce() -> Result<T, HostError>,
    ) -> Result<T, HostError> {
        let budget = host.budget_cloned();
        let before = budget.get_cpu_insns_consumed()?;
        let result = work();
        self.seen.borrow_mut().own_instructions += budget.get_cpu_insns_consumed()? - before;
        result
    }
}

/// From text such as `Vec(obj#155)`.
fn object(text: &str) -> Option<Object> {
    let (kind, handle) = text.strip_suffix(')')?.split_once("(obj#")?;
    let tag = match kind {
        "U64" => Tag::U64Object,
        "I64" => Tag::I64Object,
        "Timepoint" => Tag::TimepointObject,
        "Duration" => Tag::DurationObject,
        "U128" => Tag::U128Object,
        "I128" => Tag::I128Object,
        "U256" => Tag::U256Object,
        "I256" => Tag::I256Object,
        "Bytes" => Tag::BytesObject,
        "String" => Tag::StringObject,
        "Symbol" => Tag::SymbolObject,
        "Vec" => Tag::VecObject,
        "Map" => Tag::MapObject,
        "Address" => Tag::AddressObject,
        "MuxedAddress" => Tag::MuxedAddressObject,
        _ => return None,
    };
    Some(Object::from_handle_and_tag(handle.parse().ok()?, tag))
}
