//! The names by which the bindings and the command line give the values of a setting.

use crate::error::{CompileError, ErrorKind};

/// Gives an enum `ALL`, `name`, `FromStr` and `Display`. `$what` is its name in an error.
macro_rules! names {
    ($setting:ty, $what:literal: $($value:ident = $name:literal),+ $(,)?) => {
        impl $setting {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$value),+];

            /// The name that [`str::parse`] reads.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $name),+
                }
            }
        }

        impl std::str::FromStr for $setting {
            type Err = $crate::error::CompileError;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                match name {
                    $($name => Ok(Self::$value),)+
                    _ => Err($crate::names::unknown($what, name, &[$($name),+])),
                }
            }
        }

        impl std::fmt::Display for $setting {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

pub(crate) use names;

pub(crate) fn unknown(what: &str, name: &str, known: &[&str]) -> CompileError {
    CompileError::new(ErrorKind::Invalid, format!("there is no {what} {name:?}"))
        .with_remedy(&format!("choose one of {}", known.join(", ")))
}
