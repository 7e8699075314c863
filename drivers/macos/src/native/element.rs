//! Calls on one accessibility element.
#![allow(unsafe_code, reason = "the Accessibility API is a C interface")]

use std::hash::{Hash, Hasher};
use std::ops::Range;

use accessibility_sys as sys;
use core_foundation::array::{CFArray, CFArrayRef};
use core_foundation::base::{CFHash, CFIndex, CFType, TCFType};
use core_foundation::boolean::CFBoolean;
use core_foundation::string::CFString;
use probridge_chat_ui::Facts;

use super::values;
use crate::batch::CallError;
use crate::facts::{self, Attributes, Value};
use crate::screen::AppWindow;

type Result<T> = std::result::Result<T, CallError>;

/// A node of the tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Element(CFType);

impl Eq for Element {}

impl Hash for Element {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // SAFETY: `self` keeps the element alive. CFHash agrees with CFEqual, which `Eq` uses.
        unsafe { CFHash(self.0.as_CFTypeRef()) }.hash(state);
    }
}

impl Element {
    pub(super) fn application(pid: i32) -> Self {
        // SAFETY: a `Create` call hands over one reference, whether or not the process exists.
        Self(unsafe {
            CFType::wrap_under_create_rule(sys::AXUIElementCreateApplication(pid).cast())
        })
    }

    pub(super) fn system_wide() -> Self {
        // SAFETY: a `Create` call hands over one reference.
        Self(unsafe { CFType::wrap_under_create_rule(sys::AXUIElementCreateSystemWide().cast()) })
    }

    fn from_value(value: &CFType) -> Option<Self> {
        // SAFETY: the call has no preconditions.
        (value.type_of() == unsafe { sys::AXUIElementGetTypeID() }).then(|| Self(value.clone()))
    }

    fn raw(&self) -> sys::AXUIElementRef {
        self.0.as_CFTypeRef().cast_mut().cast()
    }

    /// On the system-wide element, this sets the timeout of every call from this process.
    pub(super) fn set_timeout(&self, seconds: f32) -> Result<()> {
        // SAFETY: the element is alive.
        check(unsafe { sys::AXUIElementSetMessagingTimeout(self.raw(), seconds) })
    }

    pub(super) fn pid(&self) -> Option<i32> {
        let mut pid = 0;
        // SAFETY: the element is alive, and `pid` is valid to write.
        check(unsafe { sys::AXUIElementGetPid(self.raw(), &mut pid) }).ok().map(|()| pid)
    }

    /// `None` for a node that has left the page.
    pub(super) fn facts(&self) -> Result<Option<Facts>> {
        let attributes = self.attributes(true)?;
        let children = if attributes.may_have_children() { self.count("AXChildren")? } else { 0 };
        Ok(attributes.to_facts(children))
    }

    fn attributes(&self, follow_label: bool) -> Result<Attributes> {
        let convert = |name, value: &CFType| match (name, values::error_code(value)) {
            (_, Some(code)) => (!is_absent(code)).then_some(Value::Unreadable),
            ("AXCustomContent", _) => values::custom_content(value).map(Value::Text),
            ("AXTitleUIElement", _) if follow_label => {
                Self::from_value(value)?.attributes(false).ok().map(Value::Element)
            }
            _ => values::text(value).map(Value::Text).or(values::number(value).map(Value::Number)),
        };
        let pairs = facts::NAMES.into_iter().zip(self.values(&facts::NAMES)?);
        Ok(Attributes(pairs.filter_map(|(name, it)| Some((name, convert(name, &it)?))).collect()))
    }

    /// `None` for an element that has no bounds.
    pub(super) fn as_window(&self) -> Result<Option<AppWindow<Self>>> {
        let [position, size, close] = &self.values(&["AXPosition", "AXSize", "AXCloseButton"])?[..]
        else {
            return Ok(None);
        };
        Ok(values::bounds(position, size).map(|bounds| AppWindow {
            element: self.clone(),
            bounds,
            has_close_button: Self::from_value(close).is_some(),
        }))
    }

    /// Several attributes in one round trip.
    fn values(&self, names: &[&'static str]) -> Result<Vec<CFType>> {
        let names: Vec<_> = names.iter().map(|name| CFString::from_static_string(name)).collect();
        let names = CFArray::from_CFTypes(&names);
        // SAFETY: the element and the array are alive, and `out` is valid to write.
        copy_array(|out| unsafe {
            let names = names.as_concrete_TypeRef();
            sys::AXUIElementCopyMultipleAttributeValues(self.raw(), names, 0, out)
        })
    }

    /// How many values an attribute has.
    pub(super) fn count(&self, name: &'static str) -> Result<usize> {
        let (name, mut count) = (CFString::from_static_string(name), 0);
        // SAFETY: the element and the name are alive, and `count` is valid to write.
        let code = unsafe {
            sys::AXUIElementGetAttributeValueCount(
                self.raw(),
                name.as_concrete_TypeRef(),
                &mut count,
            )
        };
        if is_absent(code) { Ok(0) } else { check(code).map(|()| count.try_into().unwrap_or(0)) }
    }

    /// A range of the elements that an attribute lists.
    pub(super) fn elements(&self, name: &'static str, range: Range<usize>) -> Result<Vec<Self>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let name = CFString::from_static_string(name);
        let [start, length] =
            [range.start, range.len()].map(|it| it.try_into().unwrap_or(CFIndex::MAX));
        let values = copy_array(|out| {
            let name = name.as_concrete_TypeRef();
            // SAFETY: the element and the name are alive, and `out` is valid to write.
            let code = unsafe {
                sys::AXUIElementCopyAttributeValues(self.raw(), name, start, length, out)
            };
            // The list now ends before the range starts. The caller sees that it got too few.
            if code == sys::kAXErrorIllegalArgument { sys::kAXErrorNoValue } else { code }
        })?;
        Ok(values.iter().filter_map(Self::from_value).collect())
    }

    fn get(&self, name: &'static str) -> Result<CFType> {
        let (name, mut value) = (CFString::from_static_string(name), std::ptr::null());
        // SAFETY: the element and the name are alive, and `value` is valid to write.
        check(unsafe {
            sys::AXUIElementCopyAttributeValue(self.raw(), name.as_concrete_TypeRef(), &mut value)
        })?;
        if value.is_null() {
            return Err(CallError::Refused(sys::kAXErrorNoValue));
        }
        // SAFETY: a `Copy` call that succeeds hands over one reference.
        Ok(unsafe { CFType::wrap_under_create_rule(value) })
    }

    /// Whether its process answers us now.
    pub(super) fn answers(&self) -> bool {
        self.get("AXRole").is_ok()
    }

    pub(super) fn element(&self, name: &'static str) -> Option<Self> {
        Self::from_value(&self.get(name).ok()?)
    }

    pub(super) fn flag(&self, name: &'static str) -> Result<bool> {
        Ok(values::number(&self.get(name)?) == Some(1))
    }

    fn set(&self, name: &'static str, value: &impl TCFType) -> Result<()> {
        let name = CFString::from_static_string(name);
        // SAFETY: the element, the name and the value are alive.
        check(unsafe {
            let name = name.as_concrete_TypeRef();
            sys::AXUIElementSetAttributeValue(self.raw(), name, value.as_CFTypeRef())
        })
    }

    pub(super) fn set_flag(&self, name: &'static str, on: bool) -> Result<()> {
        self.set(name, &CFBoolean::from(on))
    }

    pub(super) fn set_text(&self, text: &str) -> Result<()> {
        self.set("AXValue", &CFString::new(text))
    }

    pub(super) fn perform(&self, action: &'static str) -> Result<()> {
        let action = CFString::from_static_string(action);
        // SAFETY: the element and the name are alive.
        check(unsafe { sys::AXUIElementPerformAction(self.raw(), action.as_concrete_TypeRef()) })
    }
}

/// The values of the array that a `Copy` call gives.
fn copy_array(call: impl FnOnce(*mut CFArrayRef) -> sys::AXError) -> Result<Vec<CFType>> {
    let mut array: CFArrayRef = std::ptr::null();
    let code = call(&mut array);
    if !is_absent(code) {
        check(code)?;
    }
    if array.is_null() {
        return Ok(Vec::new());
    }
    // SAFETY: a `Copy` call hands over one reference to an array of CF objects.
    let array = unsafe { CFArray::<CFType>::wrap_under_create_rule(array) };
    Ok(array.iter().map(|value| value.clone()).collect())
}

/// Whether the code only says that the element lacks the attribute.
fn is_absent(code: sys::AXError) -> bool {
    matches!(code, sys::kAXErrorNoValue | sys::kAXErrorAttributeUnsupported)
}

fn check(code: sys::AXError) -> Result<()> {
    match code {
        sys::kAXErrorSuccess => Ok(()),
        sys::kAXErrorAPIDisabled => Err(CallError::NotPermitted),
        sys::kAXErrorCannotComplete => Err(CallError::NoAnswer),
        code => Err(CallError::Refused(code)),
    }
}
