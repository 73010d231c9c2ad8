[(name) (variable_name) (relative_scope)] @word
[(qualified_name) (namespace_name)] @path
[(parenthesized_expression) (named_type) (optional_type)] @through
[(const_declaration)] @wrapper
[(union_type) (intersection_type) (type_list)] @either
[(string) (encapsed_string) (integer)] @literal

(namespace_use_clause) @import
(namespace_definition name: (_) @name body: (_)) @module
(namespace_definition name: (_) @name @rest !body) @module

(class_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @named
(interface_declaration name: (_) @name) @interface
(anonymous_class) @shape
(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)

(function_definition name: (_) @name return_type: (_)? @result) @function
(method_declaration name: (_) @name return_type: (_)? @result) @function
(anonymous_function) @function
(arrow_function) @function
(return_statement (_) @return)
(simple_parameter type: (_)? @type name: (_) @name default_value: (_)? @optional) @parameter
(property_promotion_parameter type: (_)? @type name: (_) @name default_value: (_)? @optional) @parameter
(property_promotion_parameter type: (_)? @type name: (_) @name) @field
(variadic_parameter name: (_) @name @rest) @parameter

(property_declaration type: (_) @type (property_element name: (_) @name) @bind)
(const_element . (name) @name @constant) @bind
(assignment_expression left: [(variable_name) (member_access_expression)] @name right: (_) @value) @bind
(foreach_statement . (_) [(variable_name) (pair)] @name @bind)
(catch_clause type: (_) @type name: (_) @name @bind)

(function_call_expression function: (_) @callee arguments: (_) @arguments) @call
(member_call_expression object: (_) @of name: (name) @name arguments: (_) @arguments) @call
(nullsafe_member_call_expression object: (_) @of name: (name) @name arguments: (_) @arguments) @call
(scoped_call_expression scope: (_) @of name: (name) @name arguments: (_) @arguments) @call
(object_creation_expression . [(name) (qualified_name)] @callee (arguments)? @arguments) @new
(member_access_expression object: (_) @of name: (name) @name) @member
(nullsafe_member_access_expression object: (_) @of name: (name) @name) @member
(argument (variadic_unpacking)) @spread
