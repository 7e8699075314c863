//! Converting the Core Foundation values that attributes hold.
#![allow(unsafe_code, reason = "no crate in use wraps these conversions")]

use std::ffi::c_void;

use accessibility_sys as sys;
use core_foundation::base::{CFRange, CFType, TCFType};
use core_foundation::boolean::CFBoolean;
use core_foundation::data::CFData;
use core_foundation::number::CFNumber;
use core_foundation::string::{CFString, CFStringGetCharacters};
use core_foundation::url::CFURL;
use core_graphics::geometry::{CGPoint, CGRect, CGSize};
use objc2::ClassType;
use objc2::rc::autoreleasepool;
use objc2_accessibility::AXCustomContent;
use objc2_foundation::{
    NSArray, NSAttributedString, NSData, NSDictionary, NSKeyedUnarchiver, NSNumber, NSSet, NSString,
};

use crate::screen::Rect;

/// A number, or a boolean as 0 or 1.
pub(super) fn number(value: &CFType) -> Option<i64> {
    let flag = value.downcast::<CFBoolean>().map(|flag| i64::from(bool::from(flag)));
    flag.or_else(|| value.downcast::<CFNumber>()?.to_i64())
}

/// A string or a URL.
pub(super) fn text(value: &CFType) -> Option<String> {
    let text = value.downcast().or_else(|| Some(value.downcast::<CFURL>()?.get_string()))?;
    Some(to_string_lossy(&text))
}

/// `to_string` panics on a lone surrogate, which a page's text can hold.
fn to_string_lossy(text: &CFString) -> String {
    let length = text.char_len();
    let mut units = vec![0; length.try_into().unwrap_or(0)];
    // SAFETY: the string is alive, and `units` has room for all of its UTF-16 units.
    unsafe {
        CFStringGetCharacters(
            text.as_concrete_TypeRef(),
            CFRange::init(0, length),
            units.as_mut_ptr(),
        );
    }
    String::from_utf16_lossy(&units)
}

/// The text of `AXCustomContent`, which crosses between processes as a keyed archive.
pub(super) fn custom_content(value: &CFType) -> Option<String> {
    let archive = value.downcast::<CFData>()?;
    autoreleasepool(|_| {
        let classes = NSSet::from_slice(&[
            AXCustomContent::class(),
            NSArray::<AXCustomContent>::class(),
            NSAttributedString::class(),
            NSDictionary::<NSString>::class(),
            NSNumber::class(),
            NSString::class(),
        ]);
        let archive = NSData::with_bytes(archive.bytes());
        // SAFETY: each of those classes supports secure coding. A bad archive gives an error.
        let items = unsafe {
            NSKeyedUnarchiver::unarchivedObjectOfClasses_fromData_error(&classes, &archive)
        };
        let items = items.ok()?.downcast::<NSArray>().ok()?.to_vec();
        let texts = items.iter().filter_map(|item| {
            let content = item.downcast_ref::<AXCustomContent>()?;
            // SAFETY: the getter has no preconditions, and an NSString is a CFString.
            let text = unsafe {
                CFString::wrap_under_get_rule(std::ptr::from_ref(&*content.value()).cast())
            };
            Some(to_string_lossy(&text))
        });
        Some(texts.collect::<Vec<_>>().join(" "))
    })
}

/// A batched read gives an error code in place of each value that it could not read.
pub(super) fn error_code(value: &CFType) -> Option<sys::AXError> {
    let mut code: sys::AXError = sys::kAXErrorSuccess;
    // SAFETY: the pointer is to the type of that kind.
    unsafe { unpack(value, sys::kAXValueTypeAXError, (&raw mut code).cast()) }.then_some(code)
}

/// A rectangle from the values of `AXPosition` and `AXSize`.
pub(super) fn bounds(position: &CFType, size: &CFType) -> Option<Rect> {
    let (mut corner, mut extent) = (CGPoint::default(), CGSize::default());
    // SAFETY: each pointer is to the type of its kind.
    let unpacked = unsafe {
        unpack(position, sys::kAXValueTypeCGPoint, (&raw mut corner).cast())
            && unpack(size, sys::kAXValueTypeCGSize, (&raw mut extent).cast())
    };
    unpacked.then(|| rect(CGRect::new(&corner, &extent)))
}

pub(super) fn rect(CGRect { origin, size }: CGRect) -> Rect {
    Rect::new(origin.x, origin.y, size.width, size.height)
}

/// Copies out an AXValue, if `value` is one of that kind.
///
/// # Safety
///
/// `out` must be valid to write the type of `kind`.
unsafe fn unpack(value: &CFType, kind: sys::AXValueType, out: *mut c_void) -> bool {
    // SAFETY: the value is alive and is checked to be an AXValue. The caller vouches for `out`.
    unsafe {
        value.type_of() == sys::AXValueGetTypeID()
            && sys::AXValueGetValue(value.as_CFTypeRef().cast_mut().cast(), kind, out)
    }
}
