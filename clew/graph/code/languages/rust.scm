[(identifier) (type_identifier) (field_identifier) (shorthand_field_identifier) (self) (primitive_type)] @word
[(scoped_identifier) (scoped_type_identifier)] @path
[(parenthesized_expression) (dynamic_type) (abstract_type) (match_pattern) (ref_pattern) (unary_expression)] @through
[(tuple_pattern) (tuple_type) (tuple_expression)] @tuple
[(struct_pattern)] @record
[(trait_bounds) (bounded_type) (reference_type) (reference_expression) (pointer_type)] @either
[(array_expression) (array_type)] @list
[(string_literal) (raw_string_literal) (integer_literal) (float_literal) (boolean_literal)] @literal
[(await_expression)] @await

[(block) (match_arm) (for_expression) (if_expression) (while_expression)] @scope
(use_declaration) @import
(mod_item !body) @import
(mod_item name: (_) @name) @module

(struct_item name: (_) @name) @class
(union_item name: (_) @name) @class
(enum_item name: (_) @name) @named
(trait_item name: (_) @name) @interface
(type_item name: (_) @name type: (_) @type) @alias
(impl_item type: (_) @owner) @extension
(impl_item trait: (_) @base)
(trait_item bounds: (_ [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
(type_parameter name: (_) @name bounds: (_)? @type) @generic
(where_predicate left: (type_identifier) @name bounds: (_) @type) @generic
(field_declaration name: (_) @name type: (_) @type) @bind
(struct_item body: (ordered_field_declaration_list type: (_) @type @positional) @bind)
(enum_item name: (_) @type body: (_ (enum_variant name: (_) @name @bind)))

(function_item name: (_) @name return_type: (_)? @result) @function
(function_signature_item name: (_) @name return_type: (_)? @result) @function
(macro_definition name: (_) @name) @function
(closure_expression return_type: (_)? @result) @function
(parameter pattern: (_) @name type: (_) @type) @parameter
(closure_parameters [(identifier) (mut_pattern) (tuple_pattern) (reference_pattern)] @name @parameter)

(let_declaration pattern: (_) @name type: (_)? @type value: (_)? @value) @bind
(let_condition pattern: (_) @name value: (_) @value) @bind
(for_expression pattern: (_) @name @bind value: (_) @value @each)
(match_expression value: (_) @value body: (_ (match_arm pattern: (_ . (_) @name @bind))))
(const_item name: (_) @name @early @constant type: (_) @type) @bind
(static_item name: (_) @name @early @constant type: (_) @type) @bind
(tuple_struct_pattern type: (_) @_t . (_) @value (#any-of? @_t "Some" "Ok")) @unwrap
(mut_pattern (identifier) @value) @through
(field_pattern name: (_) @name pattern: (_) @value) @pick
(field_pattern name: (_) @name @value !pattern) @pick

(call_expression function: (generic_function function: (_) @callee) arguments: (_) @arguments) @call
(call_expression function: [(identifier) (scoped_identifier) (field_expression)] @callee arguments: (_) @arguments) @call
(macro_invocation macro: (_) @callee) @call
(macro_invocation (token_tree) @tokens)
(macro_rule right: (_) @tokens)
(struct_expression name: (_) @callee) @new
(field_expression value: (_) @of field: (_) @name) @member
(index_expression . (_) @of) @index
(try_expression . (_) @of) @index
(generic_type type: (_) @of type_arguments: (_) @arguments) @apply
(generic_type_with_turbofish type: (_) @of type_arguments: (_) @arguments) @apply
(type_cast_expression type: (_) @type) @cast
