//! Vector code, chosen at run time. The only `unsafe` in the library is here.
